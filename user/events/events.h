/* SPDX-License-Identifier: GPL-2.0 */
/* Event lists as users type them: NAME[:MODIFIER]...[,...] */
#ifndef SEP_EVENTS_EVENTS_H
#define SEP_EVENTS_EVENTS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "uapi/sepdrv.h"

#define EVENTS_DEFAULT	"cycles,instructions"
#define EVENTS_CLOCK	"cpu-clock"
#define EVENTS_MAX_ALIASES 2

struct event {
	char name[128];
	struct sep_event spec;	/* a period of 0 is left for events_set_periods() */
	/* On a hybrid CPU: where @spec has a pmu_type, the same event on the other cores. */
	struct sep_event aliases[EVENTS_MAX_ALIASES];
	unsigned int nr_aliases;
	bool counted_only;	/* it takes no samples */
	bool optional;		/* an analysis can do without it, if it cannot be opened */
};

struct event_list {
	struct event events[SEP_MAX_EVENTS];
	unsigned int count;
};

/* Appends to @list. */
int events_parse(struct event_list *list, const char *text, struct error *err);

/* Gives each event without a period the one that makes @frequency samples a second. */
void events_set_periods(struct event_list *list, unsigned int frequency, unsigned int nominal_khz);

static inline bool event_is_hardware(const struct sep_event *spec)
{
	return spec->kind == SEP_EVENT_GENERIC || spec->kind == SEP_EVENT_RAW;
}

unsigned int events_count_hardware(const struct event_list *list);
const struct event *events_first_hardware(const struct event_list *list);

/* The names, separated by commas, cut to fit. */
void events_label(const struct event_list *list, char *label, size_t size);

/* The CPU's nominal speed, which is that of its time stamp counter. */
unsigned int events_measure_nominal_khz(void);

#endif
