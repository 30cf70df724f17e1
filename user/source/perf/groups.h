/* SPDX-License-Identifier: GPL-2.0 */
/* Finds out from the kernel which events can be on the counters together. */
#ifndef SEP_SOURCE_PERF_GROUPS_H
#define SEP_SOURCE_PERF_GROUPS_H

#include "metrics/choice.h"
#include "source/perf/open.h"

/* metric_events_group() and tma_events_group(), for this machine as it is now. */
void perf_group_events(struct event_list *list, const struct metric_choice *choice,
		       const struct perf_rights *rights);

#endif
