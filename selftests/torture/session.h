/* SPDX-License-Identifier: GPL-2.0 */
/* One collection, as a well-behaved reader runs it. Every record that it reads is checked. */
#ifndef TORTURE_SESSION_H
#define TORTURE_SESSION_H

#include "torture.h"

#define MAX_RINGS 9

struct session {
	int fd;
	struct sep_event events[SEP_MAX_EVENTS];
	struct sep_reserve request;
	struct sep_ring_control *rings[MAX_RINGS];
	uint64_t kept;
	void (*inspect)(const struct sep_sample *sample);
};

/*
 * The model counts overflows by event. Branches are kept for the sessions whose every overflow
 * is accounted for, instructions are for the others, and cycles are perf's and the watchdog's.
 */
#define ACCOUNTED	SEP_GENERIC_BRANCHES
#define UNACCOUNTED	SEP_GENERIC_INSTRUCTIONS

/* One to three events, or a clock, at the smallest period; stacks of any kind, or none. */
void session_plan(struct session *session, enum sep_engine engine, enum sep_generic_event event);
void session_add(struct session *session, enum sep_event_kind kind);

/* Waits while perf has the counters. */
void session_reserve(struct session *session);
void session_map(struct session *session);
/* Opens the device, reserves and maps. */
void session_open(struct session *session);
void session_do(struct session *session, unsigned long command);
void session_drain_ring(struct session *session, unsigned int index);
void session_drain(struct session *session);
/* Starts, works, reads and stops. */
void session_sample(struct session *session);
/* Releases it, and adds what was kept and lost to the totals of those names. */
void session_account(struct session *session);
void session_close(struct session *session);

/* For the smallest periods, this is many samples' worth of both modes. */
void work(void);
/* The driver lists no collection, and the watchdog is not paused. */
void require_pmu_free(void);

#endif
