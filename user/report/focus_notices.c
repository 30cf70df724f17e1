// SPDX-License-Identifier: GPL-2.0
#include "report/focus_notices.h"

#include "base/text.h"
#include "format/grid.h"
#include "profile/filter.h"
#include "profile/histogram.h"
#include "profile/stack.h"

#define NOTABLE 5	/* percent of the samples */

char *focus_describe_whole(const struct profile *profile)
{
	const struct stack_filter *filter = profile->filter ? profile->filter->stacks : NULL;
	const struct stack_tally *tally = filter ? &filter->tally : NULL;
	char __autofree *parts = NULL;

	if (!tally || (!tally->kept_samples && !tally->kept_waited))
		return NULL;
	if (tally->samples)
		text_append(&parts, "", "%s of %s samples of %s (%.1f%%)",
			    with_commas(tally->kept_samples), with_commas(tally->samples),
			    profile_event_name(profile),
			    histogram_percent(tally->kept_samples, tally->samples));
	if (tally->waited)
		text_append(&parts, ", and ", "%.3f of %.3f s of waits (%.1f%%)",
			    (double)tally->kept_waited / 1e9, (double)tally->waited / 1e9,
			    histogram_percent(tally->kept_waited, tally->waited));
	return xasprintf("percentages are of what is left: %s.%s", parts,
			 filter->ns_per_amount ? " Time on a CPU is estimated from the samples." : "");
}

char *focus_describe_doubt(const struct profile *profile)
{
	const struct stack_filter *filter = profile->filter ? profile->filter->stacks : NULL;
	char __autofree *events = NULL;
	char *text = NULL;
	const char *option;
	double cut;

	if (!filter)
		return NULL;
	option = filter->focuses ? "-focus" : "-ignore";
	if (!profile_took_stacks(profile))
		return xasprintf("these samples have no stacks, so %s goes by the sampled function alone, and misses what that calls. %s",
				 option, profile_is_imported(profile) ? "Give perf record -g." :
									"Collect with -g.");
	for (size_t i = 0; i < profile->events.count; i++)
		if (filter_has_event(profile, i) && filter_misses_callers(profile, i))
			text_append(&events, ", ", "%s", profile->events.items[i].name);
	if (events)
		text_append(&text, " ",
			    "the samples of %s have no stacks, so there %s goes by the sampled function alone. Name an event with -ec to collect its stacks.",
			    events, option);
	cut = histogram_percent(filter->tally.undecided, filter->tally.samples);
	if (cut >= NOTABLE)
		text_append(&text, " ",
			    "%.0f%% of the samples were %s, but their stacks are cut short, so the function may be among the missing callers.",
			    cut, filter->focuses ? "left out" : "kept");
	return text;
}
