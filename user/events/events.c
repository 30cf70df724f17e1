// SPDX-License-Identifier: GPL-2.0
#include "events/events.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/util.h"
#include "events/modifiers.h"
#include "events/names.h"
#include "events/software.h"
#include "sys/tracefs.h"

#define PADDING		" \t\r\n\"';"
#define PUNCTUATION	",:={}"

/* A space that does not break, a byte order mark, or a curly quote. */
static bool is_typographic(uint32_t code)
{
	return code == 0xa0 || code == 0xfeff || (code >= 0x2018 && code <= 0x201f);
}

/*
 * A copy of @text without quotes, spaces and semicolons, a word processor's included.
 * Between two words they stand for a comma.
 */
static char *without_padding(const char *text)
{
	char *copy = xmalloc(strlen(text) + 1), *end = copy;
	bool gap = false;

	while (*text) {
		uint32_t code = 0;
		size_t length = utf8_decode(text, &code);

		if (strchr(PADDING, *text) || (length && is_typographic(code))) {
			gap = true;
			text += length;
			continue;
		}
		if (gap && end != copy && !strchr(PUNCTUATION, end[-1]) &&
		    !strchr(PUNCTUATION, *text))
			*end++ = ',';
		gap = false;
		*end++ = *text++;
	}
	*end = '\0';
	return copy;
}

static bool counts_the_same(const struct event *a, const struct event *b)
{
	return a->spec.kind == b->spec.kind && a->spec.config == b->spec.config &&
	       a->spec.config1 == b->spec.config1 &&
	       (a->spec.kind != SEP_EVENT_RAW || !strncmp(a->name, b->name, strcspn(b->name, ":")));
}

static void add_letters(struct event *event)
{
	static const char *const suffixes[] = { "", ":u", ":k", ":uk" };
	const char *suffix = suffixes[event->spec.flags & BOTH_MODES];

	if (event->has_letters && !ends_with(event->name, suffix))
		event_add_to_name(event, suffix);
}

/* The same event in other modes needs a name of its own in a report. */
static int disambiguate(struct event_list *list, struct event *event, struct error *err)
{
	static const char *const suffixes[] = { "", ":USR", ":OS", ":USR:OS" };
	uint32_t modes = event->spec.flags & BOTH_MODES;
	bool other_modes = false, other_precision = false;

	for (struct event *other = list->events; other != event; other++) {
		bool same_modes = (other->spec.flags & BOTH_MODES) == modes;

		if (!counts_the_same(other, event))
			continue;
		if ((same_modes && !other->spec.precise == !event->spec.precise) ||
		    event->spec.kind == SEP_EVENT_CLOCK)
			return error_set(err, STATUS_USAGE,
					 "the event %s is given twice. Give it once.",
					 quoted(event->name));
		*(same_modes ? &other_precision : &other_modes) = true;
		if (!same_modes)
			add_letters(other);
	}
	if (other_modes && event->has_letters)
		add_letters(event);
	else if (other_modes)
		event_add_to_name(event, suffixes[modes]);
	if (other_precision)
		event_add_to_name(event, event->spec.precise ? ":PRECISE" : ":PRECISE=NO");
	return 0;
}

static int check_room(const struct event_list *list, const char *name, struct error *err)
{
	if (list->count < EVENTS_MAX)
		return 0;
	return error_set(err, STATUS_USAGE, "too many events at %s. A collection has at most %d.",
			 quoted(name), EVENTS_MAX);
}

/* The list's next event, all zeroes; or NULL if there is no room for @name. */
static struct event *begin_event(struct event_list *list, const char *name, struct error *err)
{
	if (check_room(list, name, err))
		return NULL;
	return memset(&list->events[list->count], 0, sizeof(struct event));
}

static int end_event(struct event_list *list, const char *modifiers, struct error *err)
{
	char __autofree *copy = modifiers ? xstrdup(modifiers) : NULL;
	struct event *event = &list->events[list->count];

	if (event_modify(event, copy, err) || disambiguate(list, event, err))
		return -1;
	list->count++;
	return 0;
}

/* Whether the word after the first colon of @item is a tracepoint's name, and no modifier. */
static bool names_tracepoint(const char *item)
{
	char __autofree *copy = xstrdup(item);
	char *rest = copy, *first = strsep(&rest, ":"), *second = strsep(&rest, ":");

	return second && !modifier_is_known(second) && !strchr(second, '=') &&
	       !strchr(first, '.') && !event_is_known(first);
}

static int refuse_tracepoint(const char *name, struct error *err)
{
	char __autofree *nearest = event_nearest_names(name);

	return error_set(err, STATUS_USAGE,
			 "this kernel has no tracepoint %s.%s%s%s 'sep -el' lists them.",
			 quoted(name), nearest ? " Did you mean " : "", nearest ?: "",
			 nearest ? "?" : "");
}

/* @item is SUBSYSTEM:EVENT[:MODIFIER]..., and its first two words may have wildcards. */
static int add_tracepoints(struct event_list *list, char *item, struct error *err)
{
	const char *subsystem = strsep(&item, ":"), *pattern = strsep(&item, ":");
	char __autofree *typed = concat(subsystem, ":", pattern, NULL);
	struct tracepoints __cleanup(tracepoints_free) found = {};
	int __autoclose tracefs = tracefs_open(err);

	if (tracefs < 0)
		return error_set(err, err->status, "cannot look up the tracepoint %s: %s",
				 quoted(typed), err->text);
	tracefs_list(tracefs, subsystem, pattern, &found);
	if (!found.count)
		return refuse_tracepoint(typed, err);
	if (found.count > EVENTS_MAX)
		return error_set(err, STATUS_USAGE,
				 "%s matches %zu tracepoints, and a collection has at most %d events. 'sep -el' takes the same pattern, and lists them.",
				 quoted(typed), found.count, EVENTS_MAX);
	array_for_each(name, &found) {
		struct event *event = begin_event(list, *name, err);

		if (!event || tracepoint_set(event, tracefs, *name, err) ||
		    end_event(list, item, err))
			return -1;
	}
	return 0;
}

static int add_item(struct event_list *list, char *item, struct error *err)
{
	struct event *event;

	if (names_tracepoint(item))
		return add_tracepoints(list, item, err);
	event = begin_event(list, item, err);
	if (!event || event_look_up(event, strsep(&item, ":"), err))
		return -1;
	return end_event(list, item, err);
}

/* Each of the items, which commas separate, also gets @modifiers. */
static int add_items(struct event_list *list, char *items, const char *modifiers,
		     struct error *err)
{
	while (items) {
		const char *own = strsep(&items, ",");
		char __autofree *item = concat(own, modifiers, NULL);

		if (*own && add_item(list, item, err))
			return -1;
	}
	return 0;
}

/* Takes an item from *@rest, or a group as perf writes it: {ITEM,ITEM}:MODIFIER. */
static int add_next(struct event_list *list, char **rest, struct error *err)
{
	char *group = *rest, *end = strchr(group, '}');

	if (*group != '{')
		return add_items(list, strsep(rest, ","), "", err);
	if (!end || !strchr(":,", end[1]))
		return error_set(err, STATUS_USAGE,
				 "bad group %s. Write one as {cycles,instructions}:u.",
				 quoted(group));
	*end = '\0';
	*rest = end + 1;
	return add_items(list, group + 1, strsep(rest, ","), err);
}

int events_parse(struct event_list *list, const char *text, struct error *err)
{
	char __autofree *copy = without_padding(text);
	unsigned int before = list->count;

	for (char *rest = copy; rest;)
		if (add_next(list, &rest, err))
			return -1;
	if (list->count == before)
		return error_set(err, STATUS_USAGE,
				 "%s names no event. Try -ec " EVENTS_DEFAULT ".", quoted(text));
	return 0;
}

int events_add_wait(struct event_list *list, struct error *err)
{
	if (check_room(list, EVENTS_WAIT, err))
		return -1;
	list->events[list->count++] = (struct event){
		.name = EVENTS_WAIT,
		.spec = { .kind = SEP_EVENT_SWITCH, .flags = BOTH_MODES, .period = 1 },
	};
	return 0;
}

static uint64_t period_of(const struct sep_event *spec, unsigned int frequency,
			  unsigned int nominal_khz, double factor)
{
	bool is_clock = spec->kind == SEP_EVENT_CLOCK;
	uint64_t period = spec->period ?:
			  (is_clock ? NSEC_PER_SEC : nominal_khz * UINT64_C(1000)) / frequency;

	if (spec->kind == SEP_EVENT_SWITCH)
		return 1;
	period = (uint64_t)llround((double)period * factor);
	return MIN(MAX(period, event_least_period(spec)), SEP_MAX_PERIOD);
}

void events_set_periods(struct event_list *list, unsigned int frequency, unsigned int nominal_khz)
{
	for (unsigned int i = 0; i < list->count; i++) {
		struct event *event = &list->events[i];
		double own = event->spec.period ? 0 : event->period_factor;
		uint64_t period = period_of(&event->spec, frequency, nominal_khz,
					    (list->period_factor ?: 1) * (own ?: 1));
		struct sep_event *spec;

		event->from_frequency |= !event->spec.period;
		event_for_each_encoding(spec, event)
			spec->period = event->counted_only ? 0 : period;
	}
	list->period_factor = 0;
}

void events_remove(struct event_list *list, unsigned int index)
{
	struct event *event = &list->events[index];

	memmove(event, event + 1, (--list->count - index) * sizeof(*event));
}

unsigned int events_count_hardware(const struct event_list *list)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < list->count; i++)
		count += event_is_hardware(&list->events[i].spec);
	return count;
}

unsigned int events_count_encodings(const struct event_list *list)
{
	unsigned int count = list->count;

	for (unsigned int i = 0; i < list->count; i++)
		count += list->events[i].nr_aliases;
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
	size_t used = 0, spare = sizeof(" and 999 more");

	label[0] = '\0';
	for (unsigned int i = 0; i < list->count && used < size; i++) {
		const char *name = list->events[i].name;

		if (i && (list->events[i].group ||
			  used + 1 + strlen(name) + (i + 1 < list->count ? spare : 1) > size)) {
			snprintf(label + used, size - used, " and %u more", list->count - i);
			break;
		}
		used += (size_t)snprintf(label + used, size - used, "%s%s", i ? "," : "", name);
	}
}

bool events_label_has_hardware(const char *label)
{
	char __autofree *copy = xstrdup(label);

	for (char *rest = copy; rest;) {
		char *name = strsep(&rest, ",");

		/* A space begins " and 2 more". */
		if (strchr(name, ' ') || (strcmp(name, EVENTS_WAIT) != 0 &&
					  !names_tracepoint(name) &&
					  !software_find(strsep(&name, ":"))))
			return true;
	}
	return false;
}
