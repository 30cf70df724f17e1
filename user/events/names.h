/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_EVENTS_NAMES_H
#define SEP_EVENTS_NAMES_H

#include "events/cores.h"
#include "events/events.h"

/* An event that every CPU with a PMU has in some form. */
struct generic_event {
	const char *names[4];
	enum sep_generic_event config;
	uint32_t period;	/* 0 for one that keeps pace with the clock */
	uint16_t intel, amd;	/* its raw codes, where it can take a counter mask */
	const char *description;
};

/* Ends with one that has no name. */
extern const struct generic_event generic_events[];

const struct generic_event *generic_find(const char *name);

/*
 * Sets the name, encodings and usual period of @event from a name or a raw code.
 * SEP_EVENT_MEMORY is set if the event has data addresses when it is precise.
 */
int event_look_up(struct event *event, const char *name, struct error *err);

/* Gives a generic event its raw code, to which a counter mask can be added, if it has one. */
bool event_make_raw(struct event *event);

/* The known names that are most like @name, as "A, B or C", to be freed; NULL if none is. */
char *event_nearest_names(const char *name);

#endif
