// SPDX-License-Identifier: GPL-2.0
/* Applies a filter to samples. */
#include <sys/param.h>

#include "profile/filter.h"
#include "profile/script_view.h"
#include "profile/stack.h"

/* Collects the chosen samples, and passes them on a chunk at a time. */
struct output {
	profile_samples_fn *visit;
	void *context;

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
	       (!filter->objects || filter->objects[profile->functions.items[function].object]);
}

static struct tb7_sample *keep(struct output *output, const struct tb7_sample *sample)
{
	struct tb7_sample *copy;

	if (output->kept.count == TB7_MAX_ROWS) {
		output->visit(output->context, output->kept.items, output->kept.count);
		output->kept.count = 0;
	}
	copy = array_push(&output->kept);
	*copy = *sample;
	return copy;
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
		struct tb7_sample *part = keep(output, sample);

		part->time = last / profile->run.tick;
		part->weight = last - MAX(start, filter->spans.items[i].start);
		part->detail = MIN(part->detail - MIN(part->detail, end - last), part->weight);
	}
}

void filter_samples(const struct profile *profile, const struct tb7_sample *samples, size_t count,
		    profile_samples_fn *visit, void *context)
{
	const struct filter *filter = profile->filter;
	struct output output = { .visit = visit, .context = context };

	array_reserve(&output.kept, count);
	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint64_t time = sample->time * profile->run.tick;
		size_t span;

		if (!is_chosen(profile, sample))
			continue;
		if (filter->by_time && event_is_timed(&profile->events.items[sample->event])) {
			keep_interval(&output, profile, sample);
			continue;
		}
		span = span_after(filter, time);
		if (span < filter->spans.count && filter->spans.items[span].start <= time)
			keep(&output, sample);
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
