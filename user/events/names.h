/* SPDX-License-Identifier: GPL-2.0 */
/* Looks events up by name or raw code, and suggests names for a misspelt one. */
#ifndef SEP_EVENTS_NAMES_H
#define SEP_EVENTS_NAMES_H

#include "events/events.h"
#include "events/x86_cpuid.h"

/* An event that every CPU with a PMU has in some form. */
struct generic_event {
	const char *names[4];
	enum sep_generic_event config;
	uint32_t period;	/* 0 for one whose period comes from -freq */
	const char *description;
};

/* Ends with one that has no name. */
extern const struct generic_event generic_events[];

/* These ignore case. @table may be NULL. */
const struct generic_event *generic_find(const char *name);
const struct table_event *table_find(const struct event_table *table, const char *name);

/*
 * Sets the name, encodings and usual period of @event from a name or a raw code.
 * SEP_EVENT_MEMORY is set if the event has data addresses when it is precise.
 */
int event_look_up(struct event *event, const char *name, struct error *err);

/* Whether event_look_up() knows @name. */
bool event_is_known(const char *name);

/* Gives a generic event its raw code, to which a counter mask can be added, if it has one. */
bool event_make_raw(struct event *event);

/* The known names that are most like @name, as "A, B or C", to be freed; NULL if none is. */
char *event_nearest_names(const char *name);

#endif
