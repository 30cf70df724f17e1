/* SPDX-License-Identifier: GPL-2.0 */
/* A sample's stack as functions. */
#ifndef SEP_PROFILE_STACK_H
#define SEP_PROFILE_STACK_H

#include "profile/profile.h"

struct stack_entry {
	uint32_t function, location;
	const struct profile_line *line;	/* within @function, or NULL */
	bool inlined;				/* into the next entry, which has the same location */
};

/* One that is all zeroes is empty; free(stack.entries.items) ends it. */
struct stack {
	ARRAY(struct stack_entry) entries;	/* innermost first */
};

/*
 * Replaces @stack with that of a sample's @location and @frame. Inlined functions
 * have entries if the profile was opened with them.
 */
void stack_expand(struct stack *stack, struct profile *profile, uint32_t location, uint32_t frame);

/* Whether the event's samples are stretches of time, of which the weight is the length. */
static inline bool event_is_timed(const struct tb7_event *event)
{
	return event->kind == SEP_EVENT_SWITCH || event->kind == TB7_EVENT_RUNNING;
}

#endif
