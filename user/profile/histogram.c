// SPDX-License-Identifier: GPL-2.0
#include "profile/histogram.h"

#include <math.h>

#include "profile/filter.h"
#include "profile/stack.h"

#define LOOK_AHEAD 16	/* samples: their locations are seldom in the cache */

struct counting {
	const struct profile *profile;
	struct histogram *histogram;
	enum histogram_key key;
	uint32_t *by_location;		/* the key, if it depends only on the location */
	uint64_t **samples;		/* by key: its row's samples, or NULL */
	size_t capacity;		/* of @samples, where that grows */
};

static size_t nr_keys(const struct profile *profile, enum histogram_key key)
{
	const size_t counts[] = {
		[HISTOGRAM_FUNCTION] = profile->functions.count,
		[HISTOGRAM_OBJECT] = profile->objects.count,
		[HISTOGRAM_PROCESS] = profile->processes.count,
		[HISTOGRAM_THREAD] = profile->threads.count,
		[HISTOGRAM_LOCATION] = profile->locations.count,
		[HISTOGRAM_LINE] = profile->locations.count,
		[HISTOGRAM_GROUP] = 0,
	};

	return counts[key];
}

static int compare_lines(const void *left, const void *right, void *profile)
{
	uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
	const struct profile_line *a = stack_leaf_line(profile, first);
	const struct profile_line *b = stack_leaf_line(profile, second);

	return compare_u64(stack_leaf(profile, first), stack_leaf(profile, second)) ?:
	       compare_u64(a->number, b->number) ?: strcmp(a->file, b->file);
}

static void group_by_line(struct profile *profile, uint32_t *keys)
{
	size_t count = profile->locations.count;
	uint32_t __autofree *order = xmemdup(keys, count * sizeof(*keys), count * sizeof(*keys));

	qsort_r(order, count, sizeof(*order), compare_lines, profile);
	for (size_t i = 1; i < count; i++) {
		if (!compare_lines(&order[i - 1], &order[i], profile))
			keys[order[i]] = keys[order[i - 1]];
	}
}

static uint32_t *keys_by_location(struct profile *profile, enum histogram_key key)
{
	uint32_t *keys;

	if (key == HISTOGRAM_PROCESS || key == HISTOGRAM_THREAD || key == HISTOGRAM_GROUP)
		return NULL;
	keys = xcalloc(profile->locations.count, sizeof(*keys));
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		if (key == HISTOGRAM_OBJECT)
			keys[i] = profile->functions.items[stack_leaf(profile, i)].object;
		else
			keys[i] = key == HISTOGRAM_FUNCTION ? stack_leaf(profile, i) : i;
	}
	if (key == HISTOGRAM_LINE)
		group_by_line(profile, keys);
	return keys;
}

static uint32_t key_of(struct counting *counting, const struct tb7_sample *sample)
{
	const struct profile_thread *thread = &counting->profile->threads.items[sample->thread];
	uint32_t key;

	if (counting->by_location)
		return counting->by_location[sample->location];
	if (counting->key != HISTOGRAM_GROUP)
		return counting->key == HISTOGRAM_PROCESS ? thread->process : thread->first;
	key = grouping_add(&counting->histogram->grouping, sample);
	if (key == counting->histogram->rows.count) {
		counting->samples = array_grow(counting->samples, &counting->capacity, key + 1,
					       sizeof(*counting->samples));
		counting->samples[key] = NULL;
	}
	return key;
}

static void find_cores(struct counting *counting)
{
	struct histogram *histogram = counting->histogram;

	for (size_t cpu = 0; cpu < counting->profile->cpus.count; cpu++) {
		const char *core = profile_core(counting->profile, cpu);
		size_t i = 0;

		while (i < histogram->nr_cores && strcmp(histogram->cores[i], core) != 0)
			i++;
		if (!core[0] || i == HISTOGRAM_MAX_CORES)
			continue;
		if (i == histogram->nr_cores)
			histogram->cores[histogram->nr_cores++] = core;
		histogram->cpu_cores[cpu] = (uint8_t)(i + 1);
	}
}

static void add_to_row(const struct counting *counting, uint64_t *row,
		       const struct tb7_sample *sample, uint64_t amount)
{
	const struct profile *profile = counting->profile;
	uint8_t core = counting->histogram->cpu_cores[sample->cpu];

	row[sample->event] += amount;
	if (core && sample->event == profile->main_event)
		row[profile->events.count + core - 1] += amount;
}

static void count_in_row(struct counting *counting, const struct tb7_sample *sample)
{
	const struct profile *profile = counting->profile;
	uint32_t key = key_of(counting, sample);
	uint64_t amount = sample_amount(profile, sample), *row = counting->samples[key];
	struct histogram *histogram = counting->histogram;
	uint8_t core = histogram->cpu_cores[sample->cpu];

	if (!row) {
		row = xcalloc(profile->events.count + histogram->nr_cores + histogram->unweighted,
			      sizeof(*row));
		counting->samples[key] = row;
		*array_push(&histogram->rows) = (struct histogram_row){ key, row };
	}
	add_to_row(counting, row, sample, amount);
	if (histogram->unweighted)
		add_to_row(counting, row + histogram->unweighted, sample,
			   event_is_timed(&profile->events.items[sample->event]) ? amount : 1);
	histogram->events[sample->event].amount += amount;
	if (core)
		histogram->by_core[core - 1][sample->event].amount += amount;
	if (sample->event == profile->main_event)
		histogram->whole += amount;
}

static void count_in_totals(struct counting *counting, const struct tb7_sample *sample)
{
	const struct profile *profile = counting->profile;
	const struct profile_location *location = &profile->locations.items[sample->location];
	struct histogram *histogram = counting->histogram;

	histogram->all.samples++;
	histogram->events[sample->event].samples++;
	histogram->cpus[sample->cpu].samples++;
	if (histogram->cpu_cores[sample->cpu])
		histogram->by_core[histogram->cpu_cores[sample->cpu] - 1][sample->event].samples++;
	histogram->by_process[profile->threads.items[sample->thread].process]++;
	histogram->nameless[location->module] +=
		profile->functions.items[location->function].nameless;
	histogram->stacks += !event_omits_stacks(&profile->events.items[sample->event]);
	if (sample->flags & TB7_SAMPLE_CUT) {
		histogram->cut++;
		histogram->cut_by_cause[(sample->flags >> TB7_SAMPLE_CAUSE_SHIFT) %
					TB7_NR_CUT_CAUSES]++;
	}
	histogram->copied += !!(sample->flags & TB7_SAMPLE_COPIED);
	histogram->withheld += !!(sample->flags & TB7_SAMPLE_WITHHELD);
	histogram->with_callers += !!sample->frame;
	histogram->with_address += !!(profile->events.items[sample->event].flags &
				      SEP_EVENT_MEMORY);
	histogram->with_branches += !!sample->branch;
}

static void count_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct counting *counting = context;
	struct histogram *histogram = counting->histogram;
	const struct profile_location *locations = counting->profile->locations.items;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		if (samples + count - sample > LOOK_AHEAD)
			__builtin_prefetch(&locations[sample[LOOK_AHEAD].location]);
		if (event_is_timed(&counting->profile->events.items[sample->event])) {
			histogram->all.intervals++;
			histogram->events[sample->event].intervals++;
			histogram->events[sample->event].ns += sample->weight;
			if (!histogram->timed)
				continue;
		}
		if (sample->flags & TB7_SAMPLE_IDLE) {
			histogram->all.idle++;
			histogram->events[sample->event].idle++;
			histogram->cpus[sample->cpu].idle++;
			continue;
		}
		count_in_totals(counting, sample);
		count_in_row(counting, sample);
	}
}

static void find_sampled(struct histogram *histogram, const struct profile *profile)
{
	if (profile->events.count)
		histogram->sampled[histogram->nr_sampled++] = profile->main_event;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct tb7_event *event = &profile->events.items[i];

		if (i != profile->main_event && filter_has_event(profile, i) &&
		    !event_is_timed(event) && (event->period || histogram->events[i].samples))
			histogram->sampled[histogram->nr_sampled++] = i;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct histogram_row *a = left, *b = right;
	const struct histogram *histogram = context;

	for (size_t i = 0; i < histogram->nr_sampled; i++) {
		uint32_t event = histogram->sampled[i];

		if (a->samples[event] != b->samples[event])
			return compare_u64(b->samples[event], a->samples[event]);
	}
	return compare_u64(a->key, b->key);
}

struct histogram *histogram_new(struct profile *profile, enum histogram_key key, struct error *err)
{
	struct histogram *histogram = xcalloc(1, sizeof(*histogram));
	struct counting counting = {
		.profile = profile,
		.histogram = histogram,
		.key = key,
		.by_location = keys_by_location(profile, key),
		.samples = xcalloc(nr_keys(profile, key), sizeof(uint64_t *)),
	};
	int failed;

	if (key == HISTOGRAM_GROUP)
		grouping_init(&histogram->grouping, profile, profile->group_fields);
	histogram->timed = profile->event_chosen &&
			   event_is_timed(&profile->events.items[profile->main_event]);
	histogram->by_process = xcalloc(profile->processes.count, sizeof(uint64_t));
	histogram->nameless = xcalloc(profile->modules.count, sizeof(uint64_t));
	find_cores(&counting);
	array_for_each(event, &profile->events) {
		if (event_is_weighted(event))
			histogram->unweighted = profile->events.count + histogram->nr_cores;
	}
	failed = profile_each_sample(profile, count_samples, &counting, err);
	free(counting.samples);
	free(counting.by_location);
	if (failed) {
		histogram_free(histogram);
		return NULL;
	}
	find_sampled(histogram, profile);
	if (histogram->rows.count)
		qsort_r(histogram->rows.items, histogram->rows.count, sizeof(struct histogram_row),
			compare_rows, histogram);
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		totals_add(&histogram->totals, &profile->cpus.items[cpu].totals, 1);
	return histogram;
}

void histogram_free(struct histogram *histogram)
{
	array_for_each(row, &histogram->rows)
		free(row->samples);
	free(histogram->rows.items);
	free(histogram->by_process);
	free(histogram->nameless);
	grouping_free(&histogram->grouping);
	free(histogram);
}

struct count_sum histogram_core_counts(const struct histogram *histogram,
				       const struct profile *profile, size_t core, size_t event)
{
	struct count_sum sum = {};

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		if (filter_has_cpu(profile->filter, cpu) &&
		    histogram_core_of(histogram, cpu) == core)
			count_sum_add(&sum, counts_on(profile, cpu, event));
	return sum;
}

double histogram_percent(uint64_t part, uint64_t whole)
{
	return whole ? round(1e4 * (double)part / (double)whole) / 100 : 0;
}
