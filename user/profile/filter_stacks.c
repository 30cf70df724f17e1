// SPDX-License-Identifier: GPL-2.0
#include "profile/filter_stacks.h"

#include "profile/counts.h"
#include "profile/functions.h"
#include "profile/stack.h"

static bool is_empty(const char *const *words)
{
	return !words || !*words;
}

static int find_names(struct profile *profile, const char *const *words, bool may_lack,
		      bool *found, struct error *err)
{
	for (; !is_empty(words); words++)
		if (!find_functions(profile, *words, found) && !may_lack)
			return refuse_function(profile, *words, err);
	return 0;
}

static bool has_name(struct profile *profile, const char *word)
{
	bool __autofree *found = xcalloc(profile->functions.count, sizeof(*found));

	return find_functions(profile, word, found);
}

static int check_names(const char *const *words, struct profile *const *profiles, size_t count,
		       struct error *err)
{
	for (; !is_empty(words); words++) {
		size_t i = 0;

		while (i < count && !has_name(profiles[i], *words))
			i++;
		if (i == count)
			return refuse_function(profiles[count - 1], *words, err);
	}
	return 0;
}

int stack_request_check(const struct stack_request *request, struct profile *const *profiles,
			size_t count, struct error *err)
{
	return check_names(request->focus, profiles, count, err) ?:
	       check_names(request->ignore, profiles, count, err);
}

static void mark_rows(struct stack_filter *filter, const struct profile *profile,
		      const bool *focused, const bool *ignored)
{
	struct stack stack = {};

	filter->locations = xcalloc(profile->locations.count, sizeof(*filter->locations));
	filter->frames = xcalloc(profile->frames.count, sizeof(*filter->frames));
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		stack.entries.count = 0;
		stack_append(&stack, profile, i);
		array_for_each(entry, &stack.entries)
			filter->locations[i] |= (focused[entry->function] ? STACK_HAS_FOCUS : 0) |
						(ignored[entry->function] ? STACK_HAS_IGNORED : 0);
	}
	free(stack.entries.items);
	/* A caller's row comes before its callee's. */
	for (size_t i = 1; i < profile->frames.count; i++)
		filter->frames[i] = filter->frames[profile->frames.items[i].caller] |
				    filter->locations[profile->frames.items[i].location];
}

struct run_sums {
	const struct profile *profile;
	const struct stack_filter *filter;
	double *ns, *amounts;	/* by a thread's first row */
};

static void add_runs(void *context, const struct tb7_sample *samples, size_t count)
{
	struct run_sums *sums = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint32_t thread = sums->profile->threads.items[sample->thread].first;

		if (sample->flags & TB7_SAMPLE_IDLE)
			continue;
		if (sample->event == sums->filter->run_event)
			sums->ns[thread] += (double)sample->weight;
		else if (sample->event == sums->filter->time_event)
			sums->amounts[thread] += (double)sample_amount(sums->profile, sample);
	}
}

static int share_runs(struct stack_filter *filter, struct profile *profile, struct error *err)
{
	double __autofree *amounts = NULL;

	while (filter->run_event < profile->events.count &&
	       profile->events.items[filter->run_event].kind != TB7_EVENT_RUNNING)
		filter->run_event++;
	if (filter->run_event == profile->events.count)
		return 0;
	filter->time_event = profile->main_event;
	if (event_is_timed(&profile->events.items[filter->time_event]))
		return 0;
	amounts = xcalloc(profile->threads.count, sizeof(*amounts));
	filter->ns_per_amount = xcalloc(profile->threads.count, sizeof(*filter->ns_per_amount));
	if (recorded_each_sample(profile, add_runs, &(struct run_sums){
			profile, filter, filter->ns_per_amount, amounts }, err))
		return -1;
	for (size_t i = 0; i < profile->threads.count; i++)
		filter->ns_per_amount[i] *= amounts[i] > 0 ? 1 / amounts[i] : 0;
	return 0;
}

int stack_filter_new(struct stack_filter **result, struct profile *profile,
		     const struct stack_request *request, const char *origin, struct error *err)
{
	bool __autofree *focused = NULL, *ignored = NULL;

	if (is_empty(request->focus) && is_empty(request->ignore))
		return 0;
	if (counts_only(profile))
		return error_set(err, STATUS_FAILED,
				 "%s has no samples for -%s to filter: -count took none. Leave it out, or collect with 'sep -start -g'.",
				 origin, is_empty(request->focus) ? "ignore" : "focus");
	focused = xcalloc(profile->functions.count, sizeof(*focused));
	ignored = xcalloc(profile->functions.count, sizeof(*ignored));
	if (find_names(profile, request->focus, request->may_lack, focused, err) ||
	    find_names(profile, request->ignore, request->may_lack, ignored, err))
		return -1;
	*result = xcalloc(1, sizeof(**result));
	(*result)->focuses = !is_empty(request->focus);
	mark_rows(*result, profile, focused, ignored);
	return share_runs(*result, profile, err);
}
