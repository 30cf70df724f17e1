/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Events that take turns on the counters see different parts of a program, and a ratio of two such
 * counts can be far off. This puts the events of each ratio in a group, whose members are always on
 * the counters together. An event is repeated in each group that needs it.
 */
#ifndef SEP_METRICS_GROUPING_H
#define SEP_METRICS_GROUPING_H

#include "events/events.h"
#include "metrics/choice.h"

struct counter_test {
	/* Whether the type of core with the index @core can count all of @events at once. */
	bool (*fits)(void *context, unsigned int core, const struct sep_event *events,
		     size_t count);
	void *context;
};

/*
 * Replaces the hardware events of @list that are of_metric by groups, unless the counters have room
 * for the whole list. The cores of @choice are those of processor_get().
 */
void metric_events_group(struct event_list *list, const struct metric_choice *choice,
			 const struct counter_test *test);

#endif
