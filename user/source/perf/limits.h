/* SPDX-License-Identifier: GPL-2.0 */
/* What the driverless engine cannot give this user, and how it says so. */
#ifndef SEP_SOURCE_PERF_LIMITS_H
#define SEP_SOURCE_PERF_LIMITS_H

#include "source/engine.h"
#include "source/perf/attrs.h"

/* Refuses an event that the user's rights would leave at 0, unless it is optional. */
int perf_limits_check(struct selection *sel, const struct event_list *events, struct error *err);
/* Takes the optional ones of those out of the source's events, with a notice. */
void perf_limits_leave_out(struct source *source, const struct perf_rights *rights);
/* The other notices, once the events are open. */
void perf_limits_notice(struct source *source, const struct perf_plan *plan,
			const struct request *request);

#endif
