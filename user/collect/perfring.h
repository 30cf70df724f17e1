/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's perf events, and the ring that they share. */
#ifndef SEP_COLLECT_PERFRING_H
#define SEP_COLLECT_PERFRING_H

#include "base/array.h"
#include "collect/perfplan.h"
#include "profile/recorder.h"

/* Besides the numbers of the events. */
enum {
	COUNTER_TASKS	= -1,	/* reports tasks and mappings, or kernel code */
	COUNTER_WAKES	= -2,
	COUNTER_TIME	= -3,	/* runs whenever the events could */
	COUNTER_LEADER	= -4,
};

struct perf_reading {
	uint64_t count, enabled, running, lost;
};

struct perf_counter {
	uint64_t id;
	int fd;
	int event;
	struct perf_reading last;
};

struct perf_ring {
	const struct perf_plan *plan;
	unsigned int cpu;

	ARRAY(struct perf_counter) counters;	/* by ascending id; the first owns the ring */
	struct perf_event_mmap_page *page;
	uint64_t position;
	uint64_t opened_at;
	uint64_t throttled_at;
	bool of_threads;
	bool multiplexed;
	struct recorder_totals totals;
	uint64_t could_run_ns;			/* the total of COUNTER_TIME */
	uint64_t enabled_ns[SEP_MAX_EVENTS];	/* unless @of_threads */
	uint32_t last_tid;			/* whose cgroup was last reported, and which */
	uint64_t last_cgroup;
	union record_space *space;
	union record_space *leaving;		/* a wait's sample, until its switch is seen */
};

/* Adds the events of one thread, or with -1 of every task. On failure errno is set too. */
int perf_ring_add(struct perf_ring *ring, pid_t tid, bool sampled, struct error *err);
void perf_ring_set_sampling(struct perf_ring *ring, bool sampling);
const struct sep_record *perf_ring_next(struct perf_ring *ring, uint64_t until);
/* Brings ring->totals up to date. */
void perf_ring_count(struct perf_ring *ring);
/* When the CPU went offline, which ends its events for good; or 0. */
uint64_t perf_ring_died_at(const struct perf_ring *ring);
/* Keeps the totals; the ring can be opened again. */
void perf_ring_close(struct perf_ring *ring);

#endif
