// SPDX-License-Identifier: GPL-2.0
/* Matches the events of a merge's inputs by name. */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "merge/internal.h"
#include "profile/stack.h"

/* Ratios of periods: past the first a merge warns, and past the second it is refused. */
#define SAME_PERIOD	1.01
#define LIKE_PERIOD	2.0

/* What the inputs have of one event. */
struct match {
	uint64_t least, most;	/* of the periods */
	double samples, events;
	size_t nr_inputs, nr_stackless;
	bool has_stacks;
};

/* A file can have several events of one name. They match in their order. */
static size_t find_event(const struct merge *merge, const struct tb7_event *event,
			 const bool *taken)
{
	size_t at = 0;

	while (at < merge->events.count &&
	       (taken[at] || merge->events.items[at].group != event->group ||
		strcmp(merge->events.items[at].name, event->name) != 0))
		at++;
	return at;
}

static int match_input(struct merge *merge, struct merge_input *input, struct match *matches,
		       struct error *err)
{
	bool taken[TB7_MAX_EVENTS] = {};

	for (size_t i = 0; i < input->nr_events; i++) {
		const struct tb7_event *event = &input->events[i].row;
		size_t at = find_event(merge, event, taken);
		struct match *match = &matches[at];

		if (at == TB7_MAX_EVENTS)
			return error_set(err, STATUS_FAILED,
					 "the files have more than %u different events. Report fewer of them at once.",
					 TB7_MAX_EVENTS);
		if (at == merge->events.count) {
			*array_push(&merge->events) = *event;
			match->least = event->period;
		}
		if (!merge->events.items[at].period != !event->period)
			return error_set(err, STATUS_FAILED,
					 "%s was sampled for some files, and only counted for others: %s is the first to differ. Report them apart.",
					 quoted(event->name), merge_input_name(merge, input));
		if (merge->events.items[at].kind != event->kind)
			return error_set(err, STATUS_FAILED,
					 "%s is another kind of event in %s than in those before it. Report them apart.",
					 quoted(event->name), merge_input_name(merge, input));
		match->least = MIN(match->least, event->period);
		match->most = MAX(match->most, event->period);
		merge->events.items[at].flags |= event->flags;
		if ((double)match->most > LIKE_PERIOD * (double)match->least &&
		    !event_is_weighted(&merge->events.items[at]))
			return error_set(err, STATUS_FAILED,
					 "the samples of %s cannot be added to those before it: the periods of %s are %lu and %lu. Compare them with 'sep -report diff', or collect with one -freq or :sa=.",
					 merge_input_name(merge, input), quoted(event->name),
					 match->least, match->most);
		match->nr_stackless += event_omits_stacks(event);
		match->has_stacks |= input->events[i].has_stacks;
		match->samples += (double)input->events[i].samples;
		match->events += (double)input->events[i].samples * (double)event->period;
		match->nr_inputs++;
		input->events[i].number = (uint8_t)at;
		taken[at] = true;
	}
	return 0;
}

static void write_event(struct merge *merge, struct tb7_event *event, const struct match *match)
{
	if (match->least != match->most) {
		merge->rescaled = true;
		if (match->samples > 0)
			event->period = (uint64_t)fmin(round(match->events / match->samples),
						       (double)INT64_MAX);
	}
	if ((double)match->most > SAME_PERIOD * (double)match->least && !event_is_weighted(event))
		merge_notice(merge, "merged_periods",
			     "the files sampled %s with periods from %lu to %lu. Shares count every sample alike, at the mean period of %lu.",
			     event->name, match->least, match->most, event->period);
	if (match->nr_inputs < merge->count)
		merge_notice(merge, "merged_events", "%s is in only %zu of the %zu files.",
			     event->name, match->nr_inputs, merge->count);
	if (match->nr_stackless && match->has_stacks) {
		event->flags &= ~(uint64_t)SEP_EVENT_NO_STACK;
		merge_notice(merge, "merged_stacks",
			     "%s has no stacks in %zu of the %zu files, so those samples have no callers.",
			     event->name, match->nr_stackless, merge->count);
	}
	tb7_add(merge->writer, TB7_EVENTS, event);
}

int merge_events(struct merge *merge, struct error *err)
{
	struct match matches[TB7_MAX_EVENTS + 1] = {};

	for_each_input(input, merge)
		if (match_input(merge, input, matches, err))
			return -1;
	for (size_t i = 0; i < merge->events.count; i++)
		write_event(merge, &merge->events.items[i], &matches[i]);
	return 0;
}
