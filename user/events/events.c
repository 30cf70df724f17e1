// SPDX-License-Identifier: GPL-2.0
#include "events/events.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/util.h"
#include "events/names.h"

#define BOTH_MODES	(SEP_EVENT_USER | SEP_EVENT_KERNEL)
#define PADDING		" \t\r\n\"'"

struct modes {
	uint32_t wanted;
	uint32_t refused;
};

static char *trim(char *text)
{
	char *end;

	text += strspn(text, PADDING);
	for (end = text + strlen(text); end > text && strchr(PADDING, end[-1]); end--)
		end[-1] = '\0';
	return text;
}

static int parse_period(struct event *event, const char *value, struct error *err)
{
	bool is_clock = event->spec.kind == SEP_EVENT_CLOCK;
	unsigned int least = is_clock ? SEP_MIN_CLOCK_PERIOD : SEP_MIN_PERIOD;
	uint64_t period;

	if (!parse_u64(value, &period) || period < least || period > SEP_MAX_PERIOD)
		return error_set(err, STATUS_USAGE,
				 "bad period %s for %s. :sa= takes a whole number of %s from %u to %llu.",
				 quoted(value), event->name, is_clock ? "nanoseconds" : "events",
				 least, SEP_MAX_PERIOD);
	event->spec.period = period;
	return 0;
}

static int parse_modifier(struct event *event, struct modes *modes, char *text, struct error *err)
{
	const char *name = trim(strsep(&text, "=")), *value = text ? trim(text) : NULL;
	bool yes = !value || !strcasecmp(value, "yes") || !strcmp(value, "1");
	uint32_t mode = 0;

	if (!strcasecmp(name, "sa"))
		return parse_period(event, value ? value : "", err);
	if (!strcasecmp(name, "usr"))
		mode = SEP_EVENT_USER;
	else if (!strcasecmp(name, "os"))
		mode = SEP_EVENT_KERNEL;
	else if (strcasecmp(name, "jitter") != 0)
		return error_set(err, STATUS_USAGE,
				 "unknown modifier %s on %s. The modifiers are :sa=N, :USR=, :OS= and :jitter=.",
				 quoted(name), event->name);
	if (!yes && strcasecmp(value, "no") != 0 && strcmp(value, "0") != 0)
		return error_set(err, STATUS_USAGE, "bad value %s for :%s= on %s. Give YES, NO, 1 or 0.",
				 quoted(value), name, event->name);

	if (!mode)
		event->spec.flags = yes ? 0 : SEP_EVENT_NO_JITTER;
	*(yes ? &modes->wanted : &modes->refused) |= mode;
	return 0;
}

static int parse_event(struct event *event, char *text, struct error *err)
{
	struct modes modes = {};

	memset(event, 0, sizeof(*event));
	if (event_look_up(event, trim(strsep(&text, ":")), err))
		return -1;
	while (text)
		if (parse_modifier(event, &modes, strsep(&text, ":"), err))
			return -1;
	event->spec.flags |= (modes.wanted ? modes.wanted : BOTH_MODES) & ~modes.refused;
	if (!(event->spec.flags & BOTH_MODES))
		return error_set(err, STATUS_USAGE,
				 "%s would count in neither user nor kernel mode. Leave :USR= or :OS= on.",
				 quoted(event->name));
	return 0;
}

/* The same event in other modes needs a name of its own in a report. */
static int tell_apart(const struct event_list *list, struct event *event, struct error *err)
{
	static const char *const suffixes[] = { "", ":USR", ":OS", ":USR:OS" };
	uint32_t modes = event->spec.flags & BOTH_MODES;
	bool taken = false;

	for (const struct event *other = list->events; other != event; other++) {
		if (other->spec.kind != event->spec.kind ||
		    other->spec.config != event->spec.config)
			continue;
		if ((other->spec.flags & BOTH_MODES) == modes ||
		    event->spec.kind == SEP_EVENT_CLOCK)
			return error_set(err, STATUS_USAGE, "the event %s is given twice. Give it once.",
					 quoted(event->name));
		taken = true;
	}
	if (taken) {
		size_t length = strlen(event->name);

		snprintf(event->name + length, sizeof(event->name) - length, "%s", suffixes[modes]);
	}
	return 0;
}

static int parse_items(struct event_list *list, char *rest, struct error *err)
{
	while (rest) {
		char *item = trim(strsep(&rest, ","));
		struct event *event = &list->events[list->count];

		if (!*item)
			continue;
		if (list->count == SEP_MAX_EVENTS)
			return error_set(err, STATUS_USAGE,
					 "too many events at %s. A collection has at most %d.",
					 quoted(item), SEP_MAX_EVENTS);
		if (parse_event(event, item, err) || tell_apart(list, event, err))
			return -1;
		list->count++;
	}
	return 0;
}

int events_parse(struct event_list *list, const char *text, struct error *err)
{
	unsigned int before = list->count;
	char *copy = xstrdup(text);
	int result = parse_items(list, copy, err);

	free(copy);
	if (!result && list->count == before)
		return error_set(err, STATUS_USAGE, "%s names no event. Try -ec " EVENTS_DEFAULT ".",
				 quoted(text));
	return result;
}

void events_set_periods(struct event_list *list, unsigned int frequency, unsigned int nominal_khz)
{
	for (unsigned int i = 0; i < list->count; i++) {
		struct sep_event *spec = &list->events[i].spec;

		if (spec->period)
			continue;
		if (spec->kind == SEP_EVENT_CLOCK)
			spec->period = NSEC_PER_SEC / frequency;
		else
			spec->period =
				MAX(nominal_khz * UINT64_C(1000) / frequency, SEP_MIN_PERIOD);
	}
}

unsigned int events_count_hardware(const struct event_list *list)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < list->count; i++)
		count += event_is_hardware(&list->events[i].spec);
	return count;
}

const struct event *events_first_hardware(const struct event_list *list)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (event_is_hardware(&list->events[i].spec))
			return &list->events[i];
	return NULL;
}

void events_label(const struct event_list *list, char *label, size_t size)
{
	size_t used = 0;

	label[0] = '\0';
	for (unsigned int i = 0; i < list->count && used < size; i++)
		used += (size_t)snprintf(label + used, size - used, "%s%s", i ? "," : "",
					 list->events[i].name);
}

/* Reads both clocks at one moment: the tightest of a few tries, in case we are preempted. */
static void read_clocks(uint64_t *ns, uint64_t *cycles)
{
	uint64_t tightest = UINT64_MAX;

	for (int try = 0; try < 5; try++) {
		uint64_t before = __builtin_ia32_rdtsc(), now = monotonic_ns();
		uint64_t took = __builtin_ia32_rdtsc() - before;

		if (took < tightest) {
			tightest = took;
			*ns = now;
			*cycles = before + took / 2;
		}
	}
}

unsigned int events_measure_nominal_khz(void)
{
	const struct timespec pause = { .tv_nsec = 3 * NSEC_PER_MSEC };
	uint64_t ns[2] = {}, cycles[2] = {};

	read_clocks(&ns[0], &cycles[0]);
	nanosleep(&pause, NULL);
	read_clocks(&ns[1], &cycles[1]);
	return (unsigned int)((cycles[1] - cycles[0]) * 1000 / MAX(ns[1] - ns[0], 1)) * 1000;
}
