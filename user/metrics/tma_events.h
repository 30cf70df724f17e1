/* SPDX-License-Identifier: GPL-2.0 */
/* The events that a collection takes for the top-down tree, and their turns on the counters. */
#ifndef SEP_METRICS_TMA_EVENTS_H
#define SEP_METRICS_TMA_EVENTS_H

#include "events/events.h"
#include "metrics/grouping.h"

/*
 * Appends this processor's events for the tree down to @levels, and for the metrics @names, which
 * are as tma_tree_find() takes them, separated by commas, or NULL. A core does without those that
 * it lacks. @has_tree says whether any has a tree.
 */
int tma_events_add(struct event_list *list, unsigned int levels, const char *names, bool *has_tree,
		   struct error *err);

/* The deepest level that @list has events for; 0 if it has none. */
unsigned int tma_events_depth(const struct event_list *list);

/* Removes the events of the deepest level. False if that is level 1. */
bool tma_events_trim(struct event_list *list);

/*
 * Unless the counters have room for the whole list, puts the tree's events in groups that each
 * begin with cycles, and pins the list's own cycles and instructions. The periods must be set.
 */
void tma_events_group(struct event_list *list, const struct counter_test *test);

#endif
