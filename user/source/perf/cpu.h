/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's perf events, and the buffers that they write to. */
#ifndef SEP_SOURCE_PERF_CPU_H
#define SEP_SOURCE_PERF_CPU_H

#include "base/pidset.h"
#include "record/recorder.h"
#include "source/perf/attrs.h"
#include "source/perf/ring_buffer.h"
#include "source/perf/tasks.h"
#include "source/task_snapshot.h"

/* Values of perf_counter.event for the helper events. From 0 up it indexes the event list. */
enum {
	COUNTER_TASKS	= -1,	/* reports tasks and mappings */
	COUNTER_CODE	= -2,
	COUNTER_WAKES	= -3,
	COUNTER_LEADER	= -4,
	COUNTER_RESTART	= -5,
	COUNTER_WALKS	= -6,	/* the walker writes to it, for BUFFER_SAMPLES */
	COUNTER_MIXED_WALKS = -7,
};

/* Each kind of record has its own room, so that a flood of one costs none of the others. */
enum perf_buffer_kind {
	BUFFER_TASKS,
	BUFFER_SAMPLES,
	BUFFER_MIXED,		/* from the whole CPU, when only some of its threads are wanted */
	BUFFER_COPIES,		/* see perf_plan.copied_apart; it is read beside BUFFER_SAMPLES */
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
	bool has_twin;		/* per-thread and CPU-wide: only one of the two runs */
	bool for_copies;	/* it writes to BUFFER_COPIES, and its counts are another's */
	bool follows;		/* it runs whenever the leader of its group does */
	bool stale;		/* it was closed before the last perf_cpu_prune() */
	uint64_t read_at;
	struct perf_reading last;
};

static inline bool perf_counter_carries_walks(const struct perf_counter *counter)
{
	return counter->event == COUNTER_WALKS || counter->event == COUNTER_MIXED_WALKS;
}

struct perf_cpu {
	const struct perf_plan *plan;
	struct perf_tasks *tasks;
	struct pid_set *own;	/* the collector and its helpers; all CPUs share it */
	unsigned int cpu;
	bool sampled;		/* otherwise only its task records and wake-ups are wanted */
	bool sampling;
	bool overran;		/* its counters ran past the deadline, and are read no more */
	bool cpu_wide;		/* the CPU's counters sample in place of the threads' own */

	ARRAY(struct perf_counter) counters;	/* by ascending id */
	struct perf_buffer buffers[NR_BUFFERS];
	uint64_t opened_at;
	uint64_t died_at;	/* its events ended then, and it is to be closed once drained */
	bool reopen;
	const struct event *refused;	/* what the last open failed for and named; or NULL */

	struct recorder_totals totals;
	bool multiplexed;
	uint64_t lost_wakes;			/* of any task */
	uint64_t lost_copies;			/* of samples that were kept without */
	uint64_t followed_ns;			/* that the followed threads ran here */
	uint64_t could_run_ns;			/* the part of that while sampling */
	uint64_t enabled_ns[EVENTS_MAX];	/* of whole CPUs */
	/* What the threads' own counters have counted, less what their samples stand for. */
	int64_t unsampled[EVENTS_MAX];
	int64_t accounted[EVENTS_MAX];	/* the part of that which unsampled.c has seen */
	uint64_t cpu_wide_seen, cpu_wide_kept;	/* samples */

	/* The state of stream.c */
	uint64_t scanned;			/* a position in BUFFER_TASKS */
	uint64_t full_at;			/* likewise: a record may not have fitted there */
	uint64_t lost_at;			/* the time of a LOST record that is due, or 0 */
	uint64_t throttled_at;
	uint64_t surplus[EVENTS_MAX];
	uint64_t nr_dropped;			/* see source/bpf/dropped.h */
	uint64_t dropped[EVENTS_MAX];	/* those of them that are not yet shown */
	uint64_t random;
	uint64_t last_id, last_time;		/* of a software event's sample */
	uint32_t last_tid;			/* whose cgroup was last reported, and which */
	uint64_t last_cgroup;
	union record_space *space;		/* the converted record */
	union record_space *scratch;		/* for perf_buffer_record(); all CPUs share it */
	union record_space *off_cpu;		/* an off-CPU sample, until its switch is seen */
	union record_space *walk;		/* a user stack, until its sample is seen */
	uint32_t walk_tid;
	uint32_t outer_dropped;			/* the nr_dropped of a walk that it has replaced */
	unsigned int nr_walks[NR_BUFFERS];	/* the samples that it is for: up to 2 */
	bool awaits_trace[NR_BUFFERS];		/* and the last of those is a tracepoint's */
	bool lacks_walks;			/* a sample has come without one */

	struct record_list injected;		/* records that the source has made itself */
	size_t nr_delivered;			/* words of those */
};

struct perf_cpus {
	struct perf_cpu *items;
	unsigned int count;	/* item N is CPU N; one that is not present has no plan */
};

/* The first CPU that is present, from @cpu on; or NULL. */
static inline struct perf_cpu *perf_cpus_from(const struct perf_cpus *cpus, unsigned int cpu)
{
	while (cpu < cpus->count && !cpus->items[cpu].plan)
		cpu++;
	return cpu < cpus->count ? &cpus->items[cpu] : NULL;
}

#define for_each_perf_cpu(pcpu, cpus)						\
	for (struct perf_cpu *pcpu = perf_cpus_from(cpus, 0); (pcpu);		\
	     (pcpu) = perf_cpus_from(cpus, (pcpu)->cpu + 1))

/* How long the followed threads have run, on all CPUs. */
static inline uint64_t perf_cpus_followed_ns(const struct perf_cpus *cpus)
{
	uint64_t sum = 0;

	for_each_perf_cpu(pcpu, cpus)
		sum += pcpu->followed_ns;
	return sum;
}

/* On failure these four set errno too. For whole CPUs only the first is needed. */
int perf_cpu_open(struct perf_cpu *pcpu, struct error *err);
int perf_cpu_add_tasks(struct perf_cpu *pcpu, pid_t tid, struct error *err);
int perf_cpu_add_events(struct perf_cpu *pcpu, pid_t tid, struct error *err);
/* Opens the counters that @cpu_wide needs, unless they are open. */
int perf_cpu_add_cpu_wide(struct perf_cpu *pcpu, struct error *err);
/* Closes the events of @tid, and so those that other threads have inherited from it. */
void perf_cpu_remove(struct perf_cpu *pcpu, pid_t tid);
/* Closes the events of threads that have all ended, and reopens those that hotplug has ended. */
void perf_cpu_prune(struct perf_cpu *pcpu);

/* Replaces the event that the walker writes to. Unlike a thread's, it does not outlive hotplug. */
void perf_cpu_renew_walks(struct perf_cpu *pcpu);

void perf_cpu_set_sampling(struct perf_cpu *pcpu, bool sampling);
void perf_cpu_set_cpu_wide(struct perf_cpu *pcpu, bool cpu_wide);
/* Starts and stops the counters to match @sampling and @cpu_wide. */
void perf_cpu_switch(struct perf_cpu *pcpu);

const struct perf_counter *perf_cpu_counter(const struct perf_cpu *pcpu, uint64_t id);
/* Brings @totals up to date. */
void perf_cpu_count(struct perf_cpu *pcpu);
/* Adds samples that did not fit in a buffer to the totals, but for those of other tasks. */
void perf_cpu_lose(struct perf_cpu *pcpu, enum perf_buffer_kind kind, unsigned int event,
		   uint64_t lost);
/* Once @tid has all its events: leaves its time until now out of the time that was followed. */
void perf_cpu_start_time(struct perf_cpu *pcpu, pid_t tid);
/* How long the threads that have the events of @tid have run here. */
uint64_t perf_cpu_time_of(const struct perf_cpu *pcpu, pid_t tid);
/* When the CPU went offline, which ends its events for good; or 0. */
uint64_t perf_cpu_died_at(const struct perf_cpu *pcpu);
/* Afterwards it can be opened again. */
void perf_cpu_close(struct perf_cpu *pcpu);

#endif
