/* SPDX-License-Identifier: GPL-2.0 */
/* The events that the kernel counts by itself: the clocks, software events and tracepoints. */
#ifndef SEP_EVENTS_SOFTWARE_H
#define SEP_EVENTS_SOFTWARE_H

#include "events/events.h"

struct software_event {
	const char *names[2];	/* reports use the first */
	uint32_t kind;
	uint32_t config;
	const char *description;
};

/* Ends with one that has no name. */
extern const struct software_event software_events[];

/* Ignores case. */
const struct software_event *software_find(const char *name);
void software_set(struct event *event, const struct software_event *software);

/* As software_set(), for a @name from tracefs_list(). */
int tracepoint_set(struct event *event, int tracefs, const char *name, struct error *err);

/* It occurs only in kernel mode, so without that its count is 0. */
bool event_is_of_kernel(const struct event *event);

#endif
