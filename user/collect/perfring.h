/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's perf events, and the ring that they share. */
#ifndef SEP_COLLECT_PERFRING_H
#define SEP_COLLECT_PERFRING_H

#include "base/array.h"
#include "collect/perfevent.h"
#include "collect/perfrecord.h"
#include "profile/recorder.h"

/* What all the CPUs have in common. */
struct perf_plan {
	struct perf_rights rights;
	const struct event_list *events;
	bool in_container;	/* pid 0 then means a task that we cannot see */
	unsigned int max_stack;
	uint32_t ring_size;
	int epoll;
};

struct perf_counter {
	uint64_t id;
	int fd;
	int event;		/* -1: it reports tasks and mappings */
	uint64_t counted;
	uint64_t lost;
};

struct perf_ring {
	const struct perf_plan *plan;
	unsigned int cpu;

	ARRAY(struct perf_counter) counters;	/* by ascending id; the first owns the ring */
	struct perf_event_mmap_page *page;
	uint64_t position;
	uint64_t opened_at;
	uint64_t throttled_at;
	bool multiplexed;
	struct recorder_totals totals;
	union record_space *space;
};

/* Adds the events of one thread, or with -1 of every task. On failure errno is set too. */
int perf_ring_add(struct perf_ring *ring, pid_t tid, bool sampled, struct error *err);
void perf_ring_set_sampling(struct perf_ring *ring, bool sampling);
const struct sep_record *perf_ring_next(struct perf_ring *ring, uint64_t until);
bool perf_ring_is_empty(const struct perf_ring *ring);
/* Brings ring->totals up to date. */
void perf_ring_count(struct perf_ring *ring);
/* When the CPU went offline, which ends its events for good; or 0. */
uint64_t perf_ring_died_at(const struct perf_ring *ring);
/* Keeps the totals; the ring can be opened again. */
void perf_ring_close(struct perf_ring *ring);

#endif
