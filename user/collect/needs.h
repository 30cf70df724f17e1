/* SPDX-License-Identifier: GPL-2.0 */
/* What a request needs that some engines lack. A need is a failure, with the reason. */
#ifndef SEP_COLLECT_NEEDS_H
#define SEP_COLLECT_NEEDS_H

#include "collect/request.h"

/* The direct engine will not do. If it was @named, optional events do not count. */
int needs_perf(const struct event_list *events, bool named, struct error *err);

/* Asks for no more precision than the PMU has, if it has any. */
void needs_trim(struct event_list *events);

/* A precise event's period cannot be varied. One from -freq is moved out of step with timers. */
void needs_detune(struct event_list *events);

/* The event gives its data's source only in a group, which the driver cannot make. */
bool needs_group(const struct sep_event *spec);

/* None of the driver's engines will. @info is zeroes if there is no driver. */
int needs_system_call(const struct request *request, const struct pids *targets,
		      const struct sep_info *info, struct error *err);

#endif
