/* SPDX-License-Identifier: GPL-2.0 */
/* Event lists as users type them: NAME[:MODIFIER]...[,...] */
#ifndef SEP_EVENTS_EVENTS_H
#define SEP_EVENTS_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/util.h"
#include "tb7/format.h"
#include "uapi/sepdrv.h"

#define EVENTS_DEFAULT	"cycles,instructions"
#define EVENTS_CLOCK	"cpu-clock"
#define EVENTS_TASK_CLOCK "task-clock"
#define EVENTS_WAIT	"wait"
#define EVENTS_MAX_ALIASES 2

/* Values of sep_event.precise */
#define EVENT_PRECISE	2
#define EVENT_PDIR	3

/* How the call chain of a sample is taken */
enum stacks {
	STACKS_NONE,
	STACKS_FP,
	STACKS_DWARF,
	STACKS_LBR,
};

static inline const char *stacks_name(enum stacks stacks)
{
	static const char *const names[] = { "none", "fp", "dwarf", "lbr" };

	return names[stacks];
}

struct event {
	char name[128];
	struct sep_event spec;	/* a period of 0 is left for events_set_periods() */
	/* On a hybrid CPU: where @spec has a pmu_type, the same event on the other cores. */
	struct sep_event aliases[EVENTS_MAX_ALIASES];
	unsigned int nr_aliases;
	double period_factor;	/* for a period that is derived from -freq; 0 is as 1 */
	unsigned int tma_level;	/* if not 0, the top-down tree alone needs it, from this level on */
	unsigned int tma_part;	/* neighbours that share this are to be counted together */
	bool pinned;		/* it keeps its counter while others take turns */
	bool counted_only;	/* it takes no samples */
	bool from_frequency;	/* its period was derived from -freq */
	bool optional;		/* it was not named, and is left out if it cannot be opened */
	bool most_precise;	/* :P, for which @spec.precise is lowered to what can be had */
	bool has_letters;	/* its modes were given as perf's :u or :k */
	bool of_metric;		/* only -metrics asks for it */
	bool of_threshold;	/* and only for a threshold */
	unsigned int group;	/* neighbours of one group, but for 0, are counted together */
};

struct event_list {
	struct event events[EVENTS_MAX];
	unsigned int count;
	double period_factor;	/* for events_set_periods(); 0 is as 1 */
};

/* The event's encoding for each type of core, by an @index from 0 to nr_aliases. */
static inline struct sep_event *event_encoding(struct event *event, unsigned int index)
{
	return index ? &event->aliases[index - 1] : &event->spec;
}

#define event_for_each_encoding(spec, event)					\
	for (unsigned int index_ = 0;						\
	     index_ <= (event)->nr_aliases && ((spec) = event_encoding(event, index_)); index_++)

/* Appends to @list. */
int events_parse(struct event_list *list, const char *text, struct error *err);

/* Appends the event whose samples are threads' off-CPU intervals. */
int events_add_wait(struct event_list *list, struct error *err);

/*
 * Gives each event without a period the one that makes @frequency samples a
 * second, and applies the list's factor. An event that is only counted gets 0.
 */
void events_set_periods(struct event_list *list, unsigned int frequency, unsigned int nominal_khz);

static inline bool event_is_hardware(const struct sep_event *spec)
{
	return spec->kind == SEP_EVENT_GENERIC || spec->kind == SEP_EVENT_RAW;
}

/* The kernel counts it as it happens, without a PMU or a timer. Only perf offers these. */
static inline bool event_is_software(const struct sep_event *spec)
{
	return spec->kind == TB7_EVENT_SOFTWARE || spec->kind == TB7_EVENT_TRACEPOINT;
}

static inline uint64_t event_least_period(const struct sep_event *spec)
{
	if (spec->kind == SEP_EVENT_CLOCK)
		return SEP_MIN_CLOCK_PERIOD;
	return event_is_hardware(spec) ? SEP_MIN_PERIOD : 1;
}

void events_remove(struct event_list *list, unsigned int index);
unsigned int events_count_hardware(const struct event_list *list);
/* On a hybrid CPU each encoding is an event to the driver. */
unsigned int events_count_encodings(const struct event_list *list);
const struct event *events_first_hardware(const struct event_list *list);

/* The names, separated by commas, as many as fit and come before any group. */
void events_label(const struct event_list *list, char *label, size_t size);
/* False if such a label shows that none of its events needs a PMU. */
bool events_label_has_hardware(const char *label);

#endif
