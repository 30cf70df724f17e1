// SPDX-License-Identifier: GPL-2.0
/* Applies a filter to samples. */
#include <sys/param.h>

#include "profile/counts.h"
#include "profile/filter.h"
#include "profile/script_view.h"
#include "profile/stack.h"

/* Collects the chosen samples, and passes them on a chunk at a time. */
struct output {
	const struct profile *profile;
	profile_samples_fn *visit;
	void *context;
	bool stack_passes, stack_undecided;	/* of the sample at hand */

	ARRAY(struct tb7_sample) kept;
};

static bool is_chosen(const struct profile *profile, const struct tb7_sample *sample)
{
	const struct filter *filter = profile->filter;
	uint64_t location = profile->script_view ? script_view_location(profile, sample) :
						   sample->location;
	uint32_t function = profile->locations.items[location].function;

	if ((sample->flags & TB7_SAMPLE_IDLE) && (filter->threads || filter_chooses_code(filter)))
		return false;
	return filter_has_event(profile, sample->event) && filter_has_cpu(filter, sample->cpu) &&
	       (!filter->threads || filter->threads[sample->thread]) &&
	       (!filter->locations || filter->locations[location]) &&
	       (!filter->functions || filter->functions[stack_leaf(profile, (uint32_t)location)]) &&
	       (!filter->tasks || filter->tasks[sample->task]) &&
	       (!filter->classifier ||
		filter_has_reason(filter, wait_classify(filter->classifier, sample).reason)) &&
	       (!filter->objects || filter->objects[profile->functions.items[function].object]);
}

static void judge_stack(struct output *output, const struct tb7_sample *sample)
{
	const struct stack_filter *filter = output->profile->filter->stacks;
	struct tb7_sample shown = *sample;
	unsigned int names;

	if (output->profile->script_view)
		script_view_apply(output->profile, &shown);
	names = filter->locations[shown.location] | filter->frames[shown.frame];
	output->stack_passes = names ? !(names & STACK_HAS_IGNORED) : !filter->focuses;
	output->stack_undecided = !names && stack_end_of(sample->flags) != STACK_WHOLE;
}

static void tally_stack(const struct output *output, const struct tb7_sample *sample)
{
	const struct tb7_event *event = &output->profile->events.items[sample->event];
	struct stack_tally *tally = &output->profile->filter->stacks->tally;

	if (event->kind == SEP_EVENT_SWITCH) {
		tally->waited += sample->weight;
		tally->kept_waited += output->stack_passes ? sample->weight : 0;
	} else if (sample->event == output->profile->main_event && !event_is_timed(event)) {
		tally->samples++;
		tally->kept_samples += output->stack_passes;
		tally->undecided += output->stack_undecided;
	}
}

static void keep(struct output *output, const struct tb7_sample *sample)
{
	if (output->profile->filter->stacks) {
		tally_stack(output, sample);
		if (!output->stack_passes)
			return;
	}
	if (output->kept.count == TB7_MAX_ROWS) {
		output->visit(output->context, output->kept.items, output->kept.count);
		output->kept.count = 0;
	}
	*array_push(&output->kept) = *sample;
}

/* The first span that ends after @time. */
static size_t span_after(const struct filter *filter, uint64_t time)
{
	return partition_point(i, filter->spans.count, filter->spans.items[i].end <= time);
}

static void keep_interval(struct output *output, const struct profile *profile,
			  const struct tb7_sample *sample)
{
	const struct filter *filter = profile->filter;
	uint64_t end = sample->time * profile->run.tick, start = end - MIN(end, sample->weight);

	for (size_t i = span_after(filter, start);
	     i < filter->spans.count && filter->spans.items[i].start < end; i++) {
		uint64_t last = MIN(end, filter->spans.items[i].end);
		struct tb7_sample part = *sample;

		part.time = last / profile->run.tick;
		part.weight = last - MAX(start, filter->spans.items[i].start);
		part.detail = MIN(part.detail - MIN(part.detail, end - last), part.weight);
		keep(output, &part);
	}
}

static void keep_if_chosen(struct output *output, const struct tb7_sample *sample)
{
	const struct profile *profile = output->profile;
	const struct filter *filter = profile->filter;
	uint64_t time = sample->time * profile->run.tick;
	size_t span;

	if (!is_chosen(profile, sample))
		return;
	if (filter->by_time && event_is_timed(&profile->events.items[sample->event])) {
		keep_interval(output, profile, sample);
		return;
	}
	span = span_after(filter, time);
	if (span < filter->spans.count && filter->spans.items[span].start <= time)
		keep(output, sample);
}

/* The share of its thread's time on a CPU that @sample stands for, as an interval. */
static void keep_as_run(struct output *output, const struct tb7_sample *sample, double ns_each)
{
	const struct profile *profile = output->profile;
	uint64_t ns = count_round(ns_each * (double)sample_amount(profile, sample));
	uint64_t tick = MAX(profile->run.tick, 1);

	keep_if_chosen(output, &(struct tb7_sample){
		.cpu = sample->cpu, .event = profile->filter->stacks->run_event,
		.thread = sample->thread, .task = sample->task, .weight = ns,
		/* It must not begin before the collection. */
		.time = MAX(sample->time, (profile->run.start_time + ns + tick - 1) / tick),
	});
}

/* On-CPU intervals have no stacks, so those of a thread with samples give way to estimates. */
static void keep_by_stack(struct output *output, const struct tb7_sample *sample)
{
	const struct profile *profile = output->profile;
	const struct stack_filter *filter = profile->filter->stacks;
	double ns_each = 0;

	if (filter->ns_per_amount)
		ns_each = filter->ns_per_amount[profile->threads.items[sample->thread].first];
	if (ns_each > 0 && sample->event == filter->run_event)
		return;
	judge_stack(output, sample);
	keep_if_chosen(output, sample);
	if (ns_each > 0 && sample->event == filter->time_event &&
	    !(sample->flags & TB7_SAMPLE_IDLE))
		keep_as_run(output, sample, ns_each);
}

void filter_samples(const struct profile *profile, const struct tb7_sample *samples, size_t count,
		    profile_samples_fn *visit, void *context)
{
	struct output output = { .profile = profile, .visit = visit, .context = context };

	array_reserve(&output.kept, count);
	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		if (profile->filter->stacks)
			keep_by_stack(&output, sample);
		else
			keep_if_chosen(&output, sample);
	}
	if (output.kept.count)
		visit(context, output.kept.items, output.kept.count);
	free(output.kept.items);
}

void filter_trim_lifetimes(struct profile *profile)
{
	const struct filter *filter = profile->filter;
	bool __autofree *chosen = xcalloc(profile->threads.count, sizeof(*chosen));
	typeof(profile->lifetimes) kept = {};

	for (size_t i = 0; i < profile->threads.count; i++)
		chosen[profile->threads.items[i].first] |= !filter->threads || filter->threads[i];
	array_for_each(lifetime, &profile->lifetimes) {
		/* Within a task, a thread's time is the sum of the intervals that are chosen. */
		if (filter->tasks || !chosen[profile->threads.items[lifetime->thread].first])
			continue;
		for (size_t span = span_after(filter, lifetime->start);
		     span < filter->spans.count && filter->spans.items[span].start < lifetime->end;
		     span++)
			*array_push(&kept) = (struct tb7_lifetime){
				lifetime->thread,
				MAX(lifetime->start, filter->spans.items[span].start),
				MIN(lifetime->end, filter->spans.items[span].end),
			};
	}
	free(profile->lifetimes.items);
	profile->lifetimes = kept;
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	free(filter->threads);
	free(filter->objects);
	free(filter->functions);
	free(filter->locations);
	free(filter->cpus);
	free(filter->named_tasks);
	free(filter->tasks);
	if (filter->stacks) {
		free(filter->stacks->locations);
		free(filter->stacks->frames);
		free(filter->stacks->ns_per_amount);
		free(filter->stacks);
	}
	wait_classifier_free(filter->classifier);
	free(filter->spans.items);
	free(filter);
}
