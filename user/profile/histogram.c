// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

#include <math.h>

#include "profile/filter.h"
#include "profile/stack.h"

struct counting {
	const struct profile *profile;
	struct tally *tally;
	enum tally_key key;
	uint32_t *by_location;		/* the key, if that is what decides it */
	uint64_t **samples;		/* by key: those of its row */
	uint8_t cores[TB7_MAX_CPU + 1];	/* an index into the tally's plus 1, or 0 */
};

static size_t nr_keys(const struct profile *profile, enum tally_key key)
{
	const size_t counts[] = {
		[TALLY_FUNCTION] = profile->functions.count,
		[TALLY_OBJECT] = profile->objects.count,
		[TALLY_PROCESS] = profile->processes.count,
		[TALLY_THREAD] = profile->threads.count,
		[TALLY_LOCATION] = profile->locations.count,
		[TALLY_LINE] = profile->locations.count,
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
	uint32_t *order = xmemdup(keys, count * sizeof(*keys), count * sizeof(*keys));

	qsort_r(order, count, sizeof(*order), compare_lines, profile);
	for (size_t i = 1; i < count; i++) {
		if (!compare_lines(&order[i - 1], &order[i], profile))
			keys[order[i]] = keys[order[i - 1]];
	}
	free(order);
}

static uint32_t *keys_by_location(struct profile *profile, enum tally_key key)
{
	uint32_t *keys;

	if (key == TALLY_PROCESS || key == TALLY_THREAD)
		return NULL;
	keys = xcalloc(profile->locations.count, sizeof(*keys));
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		keys[i] = key == TALLY_FUNCTION || key == TALLY_OBJECT ? stack_leaf(profile, i) : i;
		if (key == TALLY_OBJECT)
			keys[i] = profile->functions.items[keys[i]].object;
	}
	if (key == TALLY_LINE)
		group_by_line(profile, keys);
	return keys;
}

static void find_cores(struct counting *counting)
{
	struct tally *tally = counting->tally;

	for (size_t cpu = 0; cpu < counting->profile->cpus.count; cpu++) {
		const char *core = profile_core(counting->profile, cpu);
		size_t i = 0;

		while (i < tally->nr_cores && strcmp(tally->cores[i], core) != 0)
			i++;
		if (!core[0] || i == TALLY_MAX_CORES)
			continue;
		if (i == tally->nr_cores)
			tally->cores[tally->nr_cores++] = core;
		counting->cores[cpu] = (uint8_t)(i + 1);
	}
}

static void count_in_row(struct counting *counting, const struct tb7_sample *sample)
{
	const struct profile *profile = counting->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	uint32_t key = counting->by_location ? counting->by_location[sample->location] :
		       counting->key == TALLY_PROCESS ? thread->process : thread->first;
	uint64_t amount = sample_amount(profile, sample), *row = counting->samples[key];
	struct tally *tally = counting->tally;

	if (!row) {
		row = xcalloc(profile->events.count + tally->nr_cores, sizeof(*row));
		counting->samples[key] = row;
		*array_push(&tally->rows) = (struct tally_row){ key, row };
	}
	row[sample->event] += amount;
	if (sample->event != profile->main_event)
		return;
	tally->whole += amount;
	if (counting->cores[sample->cpu])
		row[profile->events.count + counting->cores[sample->cpu] - 1] += amount;
}

static void count_in_totals(struct counting *counting, const struct tb7_sample *sample)
{
	const struct profile *profile = counting->profile;
	const struct profile_location *location = &profile->locations.items[sample->location];
	struct tally *tally = counting->tally;

	tally->all.samples++;
	tally->events[sample->event].samples++;
	tally->cpus[sample->cpu].samples++;
	if (counting->cores[sample->cpu])
		tally->by_core[counting->cores[sample->cpu] - 1][sample->event]++;
	tally->by_process[profile->threads.items[sample->thread].process]++;
	tally->nameless[location->module] += profile->functions.items[location->function].nameless;
	tally->cut += !!(sample->flags & TB7_SAMPLE_CUT);
	tally->withheld += !!(sample->flags & TB7_SAMPLE_WITHHELD);
	tally->with_callers += !!sample->frame;
	tally->with_address += !!(profile->events.items[sample->event].flags & SEP_EVENT_MEMORY);
	tally->with_branches += !!sample->branch;
}

static void count_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct counting *counting = context;
	struct tally *tally = counting->tally;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		if (event_is_timed(&counting->profile->events.items[sample->event])) {
			tally->all.stretches++;
			tally->events[sample->event].stretches++;
			tally->events[sample->event].ns += sample->weight;
			if (!tally->timed)
				continue;
		}
		if (sample->flags & TB7_SAMPLE_IDLE) {
			tally->all.idle++;
			tally->events[sample->event].idle++;
			tally->cpus[sample->cpu].idle++;
			continue;
		}
		count_in_totals(counting, sample);
		count_in_row(counting, sample);
	}
}

static void find_sampled(struct tally *tally, const struct profile *profile)
{
	if (profile->events.count)
		tally->sampled[tally->nr_sampled++] = profile->main_event;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct tb7_event *event = &profile->events.items[i];

		if (i != profile->main_event && filter_has_event(profile, i) &&
		    !event_is_timed(event) && (event->period || tally->events[i].samples))
			tally->sampled[tally->nr_sampled++] = i;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct tally_row *a = left, *b = right;
	const struct tally *tally = context;

	for (size_t i = 0; i < tally->nr_sampled; i++) {
		uint32_t event = tally->sampled[i];

		if (a->samples[event] != b->samples[event])
			return compare_u64(b->samples[event], a->samples[event]);
	}
	return compare_u64(a->key, b->key);
}

void totals_add(struct tb7_totals *sum, const struct tb7_totals *part, uint64_t factor)
{
	sum->lost_samples += factor * part->lost_samples;
	sum->lost_tasks += factor * part->lost_tasks;
	sum->foreign_samples += factor * part->foreign_samples;
	sum->throttles += factor * part->throttles;
	sum->throttled_ns += factor * part->throttled_ns;
	sum->handler_ns += factor * part->handler_ns;
	sum->collector_ns += factor * part->collector_ns;
}

struct tally *tally_new(struct profile *profile, enum tally_key key, struct error *err)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));
	struct counting counting = {
		.profile = profile,
		.tally = tally,
		.key = key,
		.by_location = keys_by_location(profile, key),
		.samples = xcalloc(nr_keys(profile, key), sizeof(uint64_t *)),
	};
	int failed;

	tally->timed = profile->event_chosen &&
		       event_is_timed(&profile->events.items[profile->main_event]);
	tally->by_process = xcalloc(profile->processes.count, sizeof(uint64_t));
	tally->nameless = xcalloc(profile->modules.count, sizeof(uint64_t));
	find_cores(&counting);
	failed = profile_each_sample(profile, count_samples, &counting, err);
	free(counting.samples);
	free(counting.by_location);
	if (failed) {
		tally_free(tally);
		return NULL;
	}
	find_sampled(tally, profile);
	if (tally->rows.count)
		qsort_r(tally->rows.items, tally->rows.count, sizeof(struct tally_row),
			compare_rows, tally);
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		totals_add(&tally->totals, &profile->cpus.items[cpu].totals, 1);
	return tally;
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < tally->rows.count; i++)
		free(tally->rows.items[i].samples);
	free(tally->rows.items);
	free(tally->by_process);
	free(tally->nameless);
	free(tally);
}

bool tally_counts_estimated(const struct profile *profile)
{
	return !profile->has_end || (profile->end.flags & TB7_END_ESTIMATED) ||
	       filter_splits_counts(profile->filter);
}

bool tally_event_known(const struct profile *profile, size_t event)
{
	const struct tb7_event *row = &profile->events.items[event];

	return row->period || event_is_timed(row) || !tally_counts_estimated(profile);
}

/* Nothing, unless the filter has @cpu and it is of the type @core, which is NULL for any. */
static const struct tb7_count *count_on(const struct profile *profile, size_t cpu, size_t event,
					const char *core)
{
	static const struct tb7_count none;
	const struct tb7_count *counts = profile->cpus.items[cpu].counts;

	if (!counts || !filter_has_cpu(profile->filter, cpu) ||
	    (core && strcmp(core, profile_core(profile, cpu)) != 0))
		return &none;
	return &counts[event];
}

static uint64_t scaled(long double count, double share)
{
	long double result = share > 0 ? roundl(count / share) : count;

	return result < (long double)UINT64_MAX ? (uint64_t)result : UINT64_MAX;
}

static double share_of(double running, double enabled)
{
	return running < enabled ? running / enabled : 1;
}

static double share_on(const struct profile *profile, size_t event, const char *core)
{
	double enabled = 0, running = 0;

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		const struct tb7_count *count = count_on(profile, cpu, event, core);

		enabled += (double)count->enabled_ns;
		running += (double)count->running_ns;
	}
	return share_of(running, enabled);
}

double tally_event_share(const struct profile *profile, size_t event)
{
	return share_on(profile, event, NULL);
}

uint64_t tally_estimate(const struct tb7_event *event, uint64_t samples, double share)
{
	if (event_is_timed(event))
		return samples;
	return scaled((long double)samples * event->period, share);
}

static uint64_t sum_counts(const struct profile *profile, size_t event, const char *core,
			   uint64_t samples)
{
	uint64_t total = 0;

	if (tally_counts_estimated(profile))
		return tally_estimate(&profile->events.items[event], samples,
				      share_on(profile, event, core));
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		const struct tb7_count *count = count_on(profile, cpu, event, core);

		total += scaled(count->count,
				share_of((double)count->running_ns, (double)count->enabled_ns));
	}
	return total;
}

uint64_t tally_event_count(const struct tally *tally, const struct profile *profile, size_t event)
{
	if (event_is_timed(&profile->events.items[event]))
		return tally->events[event].ns;
	return sum_counts(profile, event, NULL, tally->events[event].samples);
}

uint64_t tally_core_count(const struct tally *tally, const struct profile *profile, size_t event,
			  size_t core)
{
	return sum_counts(profile, event, tally->cores[core], tally->by_core[core][event]);
}

double tally_percent(uint64_t part, uint64_t whole)
{
	return whole ? round(1e4 * (double)part / (double)whole) / 100 : 0;
}
