/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's perf events, and the buffers that they write to. */
#ifndef SEP_COLLECT_PERFRING_H
#define SEP_COLLECT_PERFRING_H

#include "collect/perfbuffer.h"
#include "collect/perfplan.h"
#include "collect/perftasks.h"
#include "profile/recorder.h"

/* Besides the numbers of the events. */
enum {
	COUNTER_TASKS	= -1,	/* reports tasks and mappings */
	COUNTER_CODE	= -2,
	COUNTER_WAKES	= -3,
	COUNTER_LEADER	= -4,
	COUNTER_RESTART	= -5,
};

/* Each kind of record has its own room, so that a flood of one costs none of the others. */
enum perf_buffer_kind {
	BUFFER_TASKS,
	BUFFER_SAMPLES,
	BUFFER_MIXED,		/* from the whole CPU, when only some of its threads are wanted */
	NR_BUFFERS
};

struct perf_reading {
	uint64_t count, enabled, running, lost;
};

struct perf_counter {
	uint64_t id;
	int fd;			/* -1 once it is closed; its records may still be in a buffer */
	int event;
	pid_t tid;		/* -1 for the whole CPU */
	bool takes_turns;	/* with its twin: a thread's own counter, or the CPU's */
	bool stale;		/* it was closed before the last perf_ring_tidy() */
	uint64_t read_at;
	struct perf_reading last;
};

struct perf_ring {
	const struct perf_plan *plan;
	struct perf_tasks *tasks;
	unsigned int cpu;
	bool sampled;		/* otherwise only its task records and wake-ups are wanted */
	bool sampling;
	bool overran;		/* its counters ran past the deadline, and are read no more */
	bool wide;		/* the CPU's counters sample in place of the threads' own */

	ARRAY(struct perf_counter) counters;	/* by ascending id */
	struct perf_buffer buffers[NR_BUFFERS];
	uint64_t opened_at;

	struct recorder_totals totals;
	bool multiplexed;
	uint64_t lost_wakes;			/* of any task */
	uint64_t followed_ns;			/* that the followed threads ran here */
	uint64_t could_run_ns;			/* the part of that while sampling */
	uint64_t enabled_ns[SEP_MAX_EVENTS];	/* of whole CPUs */
	/* What the threads' own counters have counted, less what their samples stand for. */
	int64_t unsampled[SEP_MAX_EVENTS];
	uint64_t wide_seen, wide_kept;		/* samples */

	/* The state of perfread.c */
	uint64_t scanned;			/* a position in BUFFER_TASKS */
	uint64_t full_at;			/* likewise: a record may not have fitted there */
	uint64_t lost_at;			/* the time of a LOST record that is due, or 0 */
	uint64_t throttled_at;
	uint64_t surplus[SEP_MAX_EVENTS];
	uint64_t random;
	uint32_t last_tid;			/* whose cgroup was last reported, and which */
	uint64_t last_cgroup;
	union record_space *space;
	union record_space *leaving;		/* a wait's sample, until its switch is seen */

	ARRAY(uint64_t) injected;		/* records that the source has made itself */
	size_t nr_delivered;			/* words of those */
};

struct perf_rings {
	struct perf_ring *items;
	unsigned int count;	/* ring N is CPU N's; one that is not present has no plan */
};

/* The ring of the first CPU that is present, from @cpu on; or NULL. */
static inline struct perf_ring *perf_rings_from(const struct perf_rings *rings, unsigned int cpu)
{
	while (cpu < rings->count && !rings->items[cpu].plan)
		cpu++;
	return cpu < rings->count ? &rings->items[cpu] : NULL;
}

#define for_each_ring(ring, rings)						\
	for (struct perf_ring *ring = perf_rings_from(rings, 0); (ring);	\
	     (ring) = perf_rings_from(rings, (ring)->cpu + 1))

static inline bool perf_ring_is_open(const struct perf_ring *ring)
{
	return ring->buffers[BUFFER_TASKS].page;
}

/* On failure these four set errno too. For whole CPUs only the first is needed. */
int perf_ring_open(struct perf_ring *ring, struct error *err);
int perf_ring_add_tasks(struct perf_ring *ring, pid_t tid, struct error *err);
int perf_ring_add_events(struct perf_ring *ring, pid_t tid, struct error *err);
/* Opens what perf_ring_set_wide() needs, unless it is open. */
int perf_ring_add_wide(struct perf_ring *ring, struct error *err);
/* Closes the events of @tid, and so those that other threads have inherited from it. */
void perf_ring_remove(struct perf_ring *ring, pid_t tid);
/* Closes the events of threads that have all ended, and reopens those that hotplug has ended. */
void perf_ring_tidy(struct perf_ring *ring);

void perf_ring_set_sampling(struct perf_ring *ring, bool sampling);
void perf_ring_set_wide(struct perf_ring *ring, bool wide);
/* Starts and stops the counters as those two have asked. They call it themselves. */
void perf_ring_switch(struct perf_ring *ring);

const struct perf_counter *perf_ring_counter(const struct perf_ring *ring, uint64_t id);
/* Brings ring->totals up to date. */
void perf_ring_count(struct perf_ring *ring);
/* Adds samples that did not fit in a buffer to the totals, but for those of other tasks. */
void perf_ring_lose(struct perf_ring *ring, enum perf_buffer_kind kind, unsigned int event,
		    uint64_t lost);
/* Once @tid has all its events: its time until now was not theirs to count. */
void perf_ring_start_time(struct perf_ring *ring, pid_t tid);
/* How long the threads that have the events of @tid have run here. */
uint64_t perf_ring_time_of(const struct perf_ring *ring, pid_t tid);
/* When the CPU went offline, which ends its events for good; or 0. */
uint64_t perf_ring_died_at(const struct perf_ring *ring);
/* The ring can be opened again. */
void perf_ring_close(struct perf_ring *ring);

#endif
