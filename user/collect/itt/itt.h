/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a program's ITT calls among the source's records, in order of time.
 *
 * The source keeps sampling through a pause, and the samples are dropped here. So a call need not
 * wait for the collector, and yet each sample falls on the right side of it. A call that is seen
 * late was still under way when the rings were last read, and takes effect as of then.
 */
#ifndef SEP_COLLECT_ITT_ITT_H
#define SEP_COLLECT_ITT_ITT_H

#include "collect/itt/calls.h"
#include "collect/itt/tasks.h"

/* A moment, and the collected time up to it. */
struct itt_reading {
	uint64_t time, collected;
};

/* A running total as it was last seen, and how much of that is put down to pauses. */
struct itt_total {
	uint64_t last, paused;
};

struct itt_totals {
	struct itt_total lost_samples, throttles, throttled_ns, handler_ns, collector_ns;
};

struct itt {
	struct itt_calls calls;
	struct itt_tasks tasks;
	bool has_gate;		/* otherwise the source itself is paused */
	bool was_paused;	/* behind the gate, so the counters' readings are too high */
	uint64_t detach_time;	/* or 0 */
	bool has_finished;

	struct itt_reading flushes[2];	/* the last but one, and the last */
	double unsampled;		/* the part of such a sample that is still to be kept */
	uint32_t foreign, abandoned;	/* as in struct itt_shared */
	uint64_t waited_ns;

	ARRAY(struct itt_totals) totals;	/* by stream */
};

struct itt *itt_new(struct itt_shared *shared, struct recorder *recorder, uint64_t time,
		    bool has_gate);
void itt_free(struct itt *itt);

/* Around each drain of the source. Read the clock for @until first. */
void itt_begin_drain(struct itt *itt);
void itt_end_drain(struct itt *itt, uint64_t until);
/* Passes @record on to the recorder, after the calls before it. False if it is dropped. */
bool itt_add(struct itt *itt, unsigned int cpu, const struct sep_record *record);

/* Pauses or resumes as of @time, with a marker. Nothing resumes after a detach. */
void itt_set_paused(struct itt *itt, bool paused, uint64_t time);

/* Takes the pauses' share out of what a stream's @totals have gained since the last flush. */
void itt_trim_totals(struct itt *itt, unsigned int stream, struct tb7_totals *totals);

/* Before each recorder_flush(). */
void itt_flush(struct itt *itt);
/* Before recorder_finish(): ends the open tasks and gives the notices. It reads nothing shared. */
void itt_finish(struct itt *itt);

#endif
