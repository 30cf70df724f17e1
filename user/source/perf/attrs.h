/* SPDX-License-Identifier: GPL-2.0 */
/* What the driverless engine opens on each CPU, and how it reads the samples. */
#ifndef SEP_SOURCE_PERF_ATTRS_H
#define SEP_SOURCE_PERF_ATTRS_H

#include "source/bpf/walker.h"
#include "source/perf/decode.h"
#include "source/perf/open.h"

struct perf_plan {
	struct perf_rights rights;
	const struct event_list *events;
	const struct bpf_walker *walker;	/* or NULL */
	struct perf_layout layouts[EVENTS_MAX];
	uint64_t periods[EVENTS_MAX];	/* perf's; 0 where none or all are samples */
	/*
	 * The events that are opened twice: without copies of the stack, and with them
	 * for a buffer of their own. That holds few, but a burst then costs stacks and no samples.
	 */
	bool copied_apart[EVENTS_MAX];
	bool has_copies;	/* there is such an event */
	struct perf_waking waking;
	int wait_event;		/* or -1 */
	pid_t launched;		/* its events start at its exec; 0 once that is no matter */
	bool of_threads;	/* threads have counters of their own, and pass them on */
	bool only_twins;	/* but not for events that have a twin, which always samples */
	bool in_container;	/* pid 0 then means a task that we cannot see */
	bool needs_restarter;
	bool data_maps;
	bool has_cgroups;	/* samples can say their task's cgroup */
	uint64_t doubtful_cgroup;	/* an id that perf may give wrongly, or 0 */
	uint32_t stack_size;
	uint32_t ring_size;
	uint32_t task_ring_size;
	int epoll;
	int task_epoll;		/* if not -1, it is woken by every task record */
};

/* Whether a CPU-wide counter can stand in for the threads' own. That makes counts estimates. */
static inline bool perf_plan_has_twin(const struct perf_plan *plan, unsigned int event)
{
	return plan->periods[event] && !event_is_software(&plan->events->events[event].spec);
}

void perf_plan_make(struct perf_plan *plan, const struct request *request,
		    const struct event_list *events, const struct perf_rights *rights,
		    const struct bpf_walker *walker);

/* Halves the larger buffers. False if they are as small as they can be. */
bool perf_plan_shrink(struct perf_plan *plan);

/* The event that reports tasks and mappings. */
struct perf_event_attr perf_plan_tasks(const struct perf_plan *plan);
struct perf_event_attr perf_plan_code(const struct perf_plan *plan);
struct perf_event_attr perf_plan_wakes(const struct perf_plan *plan);
/* The event that the walker writes to. */
struct perf_event_attr perf_plan_walks(const struct perf_plan *plan);
/*
 * KVM delays the interrupt of a counter that is rewritten while it runs, as Linux does on AMD
 * before PerfMonV2. Once an overflow has been handled in another counter's interrupt, that counter
 * raises none until restarted. This event counts nothing, but has perf restart all on each tick.
 */
struct perf_event_attr perf_plan_restarter(const struct perf_plan *plan);
/* Some cores give the source of @loads only in a group with this event. */
struct perf_event_attr perf_plan_leader(const struct perf_event_attr *loads);

/* Makes the @attr of an event in @copied_apart that of its counter without copies. */
void perf_plan_omit_copies(struct perf_event_attr *attr);

/* False if the cores of @cpu's type do not have the event. */
bool perf_plan_event(const struct perf_plan *plan, unsigned int event, unsigned int cpu,
		     struct perf_event_attr *attr);

#endif
