/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For the BPF program: whether a task is one of the target's. A tracepoint runs its programs for
 * every task, and does not say for which perf events.
 */
#ifndef SEP_SOURCE_BPF_FOLLOWED_H
#define SEP_SOURCE_BPF_FOLLOWED_H

#include "source/bpf/read.h"

/* Of a task's events, from the newest. Usually the first is ours, or none is. */
#define MOST_SEARCHED 1024

struct event_search {
	const struct list_head *head, *at;
	const struct task_struct *collector;
	bool found;
};

static __always_inline struct perf_event_context *events_of(const struct task_struct *task)
{
	const struct task_struct___contexts *older = (const void *)task;

	if (bpf_core_field_exists(task->perf_event_ctxp))
		return BPF_CORE_READ(task, perf_event_ctxp);
	return BPF_CORE_READ(older, perf_event_ctxp[1]);
}

static long search_step(__u32 index, struct event_search *search)
{
	const struct list_head *at = search->at;
	const struct perf_event *event;

	(void)index;
	at = BPF_CORE_READ(at, next);
	if (!at || at == search->head)
		return 1;
	event = (const void *)at - bpf_core_field_offset(struct perf_event, event_entry);
	event = BPF_CORE_READ(event, parent) ?: event;
	search->at = at;
	search->found = BPF_CORE_READ(event, owner) == search->collector;
	return search->found;
}

/* Whether it has an event that @collector has opened, or has inherited one. */
static __always_inline bool is_followed(const struct perf_event_context *events,
					const struct task_struct *collector)
{
	struct event_search search = { &events->event_list, &events->event_list, collector, false };

	bpf_loop(MOST_SEARCHED, search_step, &search, 0);
	return search.found;
}

#endif
