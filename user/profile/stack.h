/* SPDX-License-Identifier: GPL-2.0 */
/* A sample's stack as functions. */
#ifndef SEP_PROFILE_STACK_H
#define SEP_PROFILE_STACK_H

#include <string.h>

#include "profile/profile.h"
#include "uapi/sepdrv.h"

/* More than any stack that sep records. Frames further out are left off. */
#define STACK_MAX_DEPTH 16384

struct stack_entry {
	uint32_t function, location;
	const struct profile_line *line;	/* within @function, or NULL */
	bool inlined;				/* into the next entry, at the same location */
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

/* Adds the entries of one location. */
void stack_append(struct stack *stack, const struct profile *profile, uint32_t location);

/* How a stack ends at its outermost frame. */
enum stack_end { STACK_WHOLE, STACK_CUT, STACK_WITHHELD, NR_STACK_ENDS };

static inline enum stack_end stack_end_of(uint64_t sample_flags)
{
	if (sample_flags & TB7_SAMPLE_WITHHELD)
		return STACK_WITHHELD;
	return sample_flags & TB7_SAMPLE_CUT ? STACK_CUT : STACK_WHOLE;
}

/* The function, "[cut]" or "[withheld]", that stands for the missing part of a stack. */
static inline uint32_t stack_end_label(const struct profile *profile, enum stack_end end)
{
	return end == STACK_CUT ? profile->cut_function : profile->withheld_function;
}

/* The innermost function at @location, which with -inline may be an inlined one. */
static inline uint32_t stack_leaf(const struct profile *profile, uint32_t location)
{
	const struct profile_location *item = &profile->locations.items[location];

	if (!profile->inlined || item->nr_lines < 2)
		return item->function;
	return profile->lines.items[item->line + item->nr_lines - 1].function;
}

/* The source line within that function; a blank one if it is unknown. */
static inline const struct profile_line *stack_leaf_line(const struct profile *profile,
							 uint32_t location)
{
	static const struct profile_line blank = { .file = "", .symbol = "", .origin = "" };
	const struct profile_location *item = &profile->locations.items[location];

	if (!item->nr_lines)
		return &blank;
	return &profile->lines.items[item->line + (profile->inlined ? item->nr_lines - 1 : 0)];
}

/* Whether the event's samples are on-CPU or off-CPU intervals, whose weight is their length. */
/* The length of its name without modifiers. A tracepoint's has a colon of its own. */
static inline size_t event_name_length(const struct tb7_event *event)
{
	size_t length = strcspn(event->name, ":");

	if (event->kind == TB7_EVENT_TRACEPOINT && event->name[length])
		length += 1 + strcspn(event->name + length + 1, ":");
	return length;
}

/* Whether its count is nanoseconds. A few tracepoints add a time at each hit, instead of 1. */
static inline bool event_counts_ns(const struct tb7_event *event)
{
	static const char prefix[] = "sched:sched_stat_";

	return event->kind == SEP_EVENT_CLOCK ||
	       (event->kind == TB7_EVENT_TRACEPOINT &&
		!strncmp(event->name, prefix, strlen(prefix)));
}

static inline bool event_is_timed(const struct tb7_event *event)
{
	return event->kind == SEP_EVENT_SWITCH || event->kind == TB7_EVENT_RUNNING;
}

/* Whether its samples differ in their periods, as perf's do when it keeps to a frequency. */
static inline bool event_is_weighted(const struct tb7_event *event)
{
	return event->flags & TB7_EVENT_WEIGHTED;
}

static inline bool profile_is_weighted(const struct profile *profile)
{
	return profile->events.count &&
	       event_is_weighted(&profile->events.items[profile->main_event]);
}

/* The unit of sample_amount(). */
static inline const char *event_amount_unit(const struct tb7_event *event)
{
	if (event_is_weighted(event))
		return event_counts_ns(event) ? "ns" : "events";
	return event_is_timed(event) ? "ns" : "samples";
}

/* How many events, or nanoseconds, @sample stands for. */
static inline uint64_t sample_period(const struct tb7_event *event, const struct tb7_sample *sample)
{
	if (event_is_timed(event))
		return sample->weight;
	return event_is_weighted(event) ? sample->period : event->period;
}

/* Whether the event was sampled without stacks, whatever the collection's other events have. */
static inline bool event_omits_stacks(const struct tb7_event *event)
{
	return event->flags & SEP_EVENT_NO_STACK;
}

static inline bool profile_took_stacks(const struct profile *profile)
{
	return profile->run.stacks[0] && strcmp(profile->run.stacks, "none") != 0;
}

/* Whether any sample may have a caller. Without stacks, frames only name script functions. */
static inline bool profile_has_callers(const struct profile *profile)
{
	return profile->frames.count > 1 && (!profile->script_view || profile_took_stacks(profile));
}

static inline bool profile_event_has_stacks(const struct profile *profile, size_t event)
{
	const struct tb7_event *row = &profile->events.items[event];

	return profile_took_stacks(profile) && row->period && !event_omits_stacks(row);
}

/* Whether @sample is in the total that percentages are of. */
static inline bool sample_is_main(const struct profile *profile, const struct tb7_sample *sample)
{
	return sample->event == profile->main_event && !(sample->flags & TB7_SAMPLE_IDLE) &&
	       (profile->event_chosen || !event_is_timed(&profile->events.items[sample->event]));
}

/* What @sample adds to its event's total: 1, its own period, or an interval's nanoseconds. */
static inline uint64_t sample_amount(const struct profile *profile, const struct tb7_sample *sample)
{
	const struct tb7_event *event = &profile->events.items[sample->event];

	if (event_is_weighted(event) && !profile->ignores_periods)
		return sample->period;
	return event_is_timed(event) ? sample->weight : 1;
}

#endif
