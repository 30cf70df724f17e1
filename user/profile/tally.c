// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

#include <math.h>

struct counting {
	const struct profile *profile;
	struct tally *tally;
	enum tally_key key;
	uint64_t **samples;	/* by key, then event */
};

static size_t nr_keys(const struct profile *profile, enum tally_key key)
{
	const size_t counts[] = {
		[TALLY_FUNCTION] = profile->functions.count,
		[TALLY_OBJECT] = profile->objects.count,
		[TALLY_PROCESS] = profile->processes.count,
		[TALLY_THREAD] = profile->threads.count,
	};

	return counts[key];
}

static uint32_t key_of(const struct profile *profile, enum tally_key key,
		       const struct tb7_sample *sample)
{
	uint32_t function;

	if (key == TALLY_PROCESS)
		return profile->threads.items[sample->thread].process;
	if (key == TALLY_THREAD)
		return profile->threads.items[sample->thread].first;
	function = profile->locations.items[sample->location].function;
	return key == TALLY_OBJECT ? profile->functions.items[function].object : function;
}

static void count_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	const struct counting *counting = context;
	const struct profile *profile = counting->profile;
	struct tally *tally = counting->tally;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint32_t key;

		if (sample->flags & TB7_SAMPLE_IDLE) {
			tally->all.idle++;
			tally->events[sample->event].idle++;
			tally->cpus[sample->cpu].idle++;
			continue;
		}
		tally->all.samples++;
		tally->events[sample->event].samples++;
		tally->cpus[sample->cpu].samples++;
		tally->cut += !!(sample->flags & TB7_SAMPLE_CUT);
		tally->withheld += !!(sample->flags & TB7_SAMPLE_WITHHELD);

		key = key_of(profile, counting->key, sample);
		if (!counting->samples[key]) {
			counting->samples[key] = xcalloc(profile->events.count, sizeof(uint64_t));
			*array_push(&tally->rows) =
				(struct tally_row){ key, counting->samples[key] };
		}
		counting->samples[key][sample->event]++;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct tally_row *a = left, *b = right;
	const struct profile *profile = context;

	for (size_t event = 0; event < profile->events.count; event++) {
		if (a->samples[event] != b->samples[event])
			return compare_u64(b->samples[event], a->samples[event]);
	}
	return compare_u64(a->key, b->key);
}

static void add_totals(struct tb7_totals *sum, const struct tb7_totals *part)
{
	sum->lost_samples += part->lost_samples;
	sum->lost_tasks += part->lost_tasks;
	sum->foreign_samples += part->foreign_samples;
	sum->throttles += part->throttles;
	sum->throttled_ns += part->throttled_ns;
	sum->handler_ns += part->handler_ns;
}

struct tally *tally_new(struct profile *profile, enum tally_key key, struct error *err)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));
	struct counting counting = {
		profile, tally, key, xcalloc(nr_keys(profile, key), sizeof(uint64_t *))
	};
	int failed = profile_each_sample(profile, count_samples, &counting, err);

	free(counting.samples);
	if (failed) {
		tally_free(tally);
		return NULL;
	}
	if (tally->rows.count)
		qsort_r(tally->rows.items, tally->rows.count, sizeof(struct tally_row),
			compare_rows, profile);
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		add_totals(&tally->totals, &profile->cpus.items[cpu].totals);
	return tally;
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->rows.count; i++)
		free(tally->rows.items[i].samples);
	free(tally->rows.items);
	free(tally);
}

bool tally_counts_estimated(const struct profile *profile)
{
	return !profile->has_end || (profile->end.flags & TB7_END_ESTIMATED);
}

uint64_t tally_event_count(const struct tally *tally, const struct profile *profile, size_t event)
{
	uint64_t count = 0;

	if (tally_counts_estimated(profile))
		return tally->events[event].samples * profile->events.items[event].period;
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		if (profile->cpus.items[cpu].counts)
			count += profile->cpus.items[cpu].counts[event].count;
	}
	return count;
}

double tally_percent(uint64_t part, uint64_t whole)
{
	return whole ? round(1e4 * (double)part / (double)whole) / 100 : 0;
}
