// SPDX-License-Identifier: GPL-2.0
/* The CPUs, totals and counts of a merge. CPUs of one number are added up, on whatever host. */
#include <math.h>
#include <sys/param.h>

#include "merge/internal.h"
#include "profile/counts.h"

/* The totals of each CPU: the latest read so far, and those at the last flush up to @time. */
struct history {
	uint64_t time;
	size_t nr_cpus;
	struct tb7_totals *running, *then;
};

struct merge_totals {
	size_t nr_cpus;
	const char **cores;		/* by CPU; NULL if no input sampled it */
	struct tb7_totals *sums;	/* likewise */
	struct history history;
	struct tb7_count *counts, *readings;	/* by CPU, and then by event */

	ARRAY(struct tb7_count) steps;	/* from one reading to the next */
};

static size_t nr_cells(const struct merge *merge)
{
	return merge->totals->nr_cpus * merge->events.count;
}

static void add_cpus(struct merge *merge, const struct profile *profile)
{
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		const char **core = &merge->totals->cores[cpu], *own = profile_core(profile, cpu);

		if (!profile->cpus.items[cpu].sampled)
			continue;
		if (!*core)
			*core = profile_keep(merge->pool, own);
		else if (strcmp(*core, own) != 0)
			*core = "";
	}
}

/* A chunk's totals are those of the flush that follows them in it. */
static const char *follow_history(void *context, const struct tb7_table *table)
{
	const struct tb7_totals *totals = table->rows;
	const struct tb7_marker *markers = table->rows;
	struct history *history = context;

	for (size_t i = 0; i < table->nr_rows; i++) {
		if (table->kind == TB7_TOTALS && totals[i].cpu < history->nr_cpus)
			history->running[totals[i].cpu] = totals[i];
		else if (table->kind == TB7_MARKERS && markers[i].kind == TB7_MARKER_FLUSH &&
			 markers[i].time <= history->time)
			memcpy(history->then, history->running, history->nr_cpus * sizeof(*totals));
	}
	return NULL;
}

static void add_count(struct tb7_count *sum, const struct tb7_count *part)
{
	sum->count += part->count;
	sum->enabled_ns += part->enabled_ns;
	sum->running_ns += part->running_ns;
}

static int compare_readings(const void *a, const void *b)
{
	return compare_u64(((const struct tb7_count *)a)->time,
			   ((const struct tb7_count *)b)->time);
}

/* Turns an input's cumulative readings into increments. */
static void add_readings(struct merge *merge, const struct merge_source *source)
{
	struct merge_totals *totals = merge->totals;

	array_for_each(now, &source->profile->readings) {
		uint64_t event = source->input->events[now->event].number;
		struct tb7_count *before =
			&totals->readings[now->cpu * merge->events.count + event];

		*array_push(&totals->steps) = (struct tb7_count){
			now->cpu, event, now->count - before->count,
			now->enabled_ns - before->enabled_ns, now->running_ns - before->running_ns,
			now->time + source->input->shift };
		*before = *now;
	}
	if (source->profile->readings.count)
		memset(totals->readings, 0, nr_cells(merge) * sizeof(*totals->readings));
}

/* Sums the increments in order of time. */
static void write_readings(struct merge *merge)
{
	struct merge_totals *totals = merge->totals;

	array_sort(totals->steps.items, totals->steps.count, sizeof(struct tb7_count),
		   compare_readings);
	array_for_each(step, &totals->steps) {
		struct tb7_count *sum =
			&totals->readings[step->cpu * merge->events.count + step->event];

		add_count(step, sum);
		*sum = *step;
		tb7_add(merge->writer, TB7_COUNTS, sum);
	}
}

/* For multiplexed events the scaled counts must add up, so the enabled time is adjusted. */
static void add_scaled(struct tb7_count *sum, const struct tb7_count *part)
{
	double whole = (double)sum->count * count_scale(sum) +
		       (double)part->count * count_scale(part);

	add_count(sum, part);
	if (sum->count && sum->running_ns < sum->enabled_ns)
		sum->enabled_ns = (uint64_t)fmin(round((double)sum->running_ns * whole /
						       (double)sum->count), (double)INT64_MAX);
}

/* An estimated count belongs to no one CPU, so it is put on the input's last. */
static void add_counts(const struct merge *merge, const struct merge_source *source,
		       struct tb7_count *cells)
{
	const struct profile *profile = source->profile;
	size_t nr_events = merge->events.count, last = MAX(profile->cpus.count, 1) - 1;

	for (size_t event = 0; event < profile->events.count; event++) {
		struct tb7_count *column = &cells[source->input->events[event].number];

		if (counts_estimated(profile) && !merge->estimated) {
			double share = counts_running_share(profile, event, NULL);
			struct tb7_count estimate = {
				.count = counts_estimate(&profile->events.items[event],
							 source->amounts[event], share),
			};

			add_scaled(&column[last * nr_events], &estimate);
			continue;
		}
		for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
			if (profile->cpus.items[cpu].counts)
				add_scaled(&column[cpu * nr_events],
					   &profile->cpus.items[cpu].counts[event]);
	}
}

/* If all inputs estimate counts alike, leave that to the reader, which can then filter them. */
static void decide_on_estimates(struct merge *merge)
{
	bool one_rule = !merge->rescaled;
	size_t nr_estimated = 0;

	if (merge->boundary) {
		merge->estimated = merge->from || merge->inputs[merge->count - 1].is_estimated;
		return;
	}
	for_each_input(input, merge) {
		nr_estimated += input->is_estimated;
		one_rule &= !input->is_multiplexed;
	}
	merge->estimated = nr_estimated == merge->count && one_rule;
	if (nr_estimated && !merge->estimated)
		merge_notice(merge, "merged_counts",
			     "the counts of %zu of the %zu files are estimates: samples times period.",
			     nr_estimated, merge->count);
}

void merge_totals_begin(struct merge *merge)
{
	struct merge_totals *totals = xcalloc(1, sizeof(*totals));
	size_t nr_cpus = 1;

	for_each_input(input, merge)
		nr_cpus = MAX(nr_cpus, input->nr_cpus);
	merge->totals = totals;
	totals->nr_cpus = nr_cpus;
	totals->cores = xcalloc(nr_cpus, sizeof(*totals->cores));
	totals->sums = xcalloc(nr_cpus, sizeof(*totals->sums));
	totals->history = (struct history){
		merge->from, nr_cpus, xcalloc(nr_cpus, sizeof(struct tb7_totals)),
		xcalloc(nr_cpus, sizeof(struct tb7_totals)) };
	totals->counts = xcalloc(nr_cells(merge), sizeof(*totals->counts));
	totals->readings = xcalloc(nr_cells(merge), sizeof(*totals->readings));
	decide_on_estimates(merge);
}

/* Totals accumulate across segments: take the last one's, less what they were at merge->from. */
int merge_totals_add(struct merge *merge, const struct merge_source *source, struct error *err)
{
	const struct profile *profile = source->profile;
	struct merge_totals *totals = merge->totals;

	add_cpus(merge, profile);
	add_readings(merge, source);
	if (!merge->boundary || source->input == &merge->inputs[merge->count - 1]) {
		add_counts(merge, source, totals->counts);
		for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
			totals_add(&totals->sums[cpu], &profile->cpus.items[cpu].totals, 1);
	}
	if (!merge->from)
		return 0;
	return tb7_scan(profile->reader, TB7_CHUNK_METADATA, follow_history, &totals->history, err);
}

static void write_cpus(struct merge *merge)
{
	static const struct tb7_totals none;
	struct merge_totals *totals = merge->totals;

	for (size_t cpu = 0; cpu < totals->nr_cpus; cpu++) {
		struct tb7_totals *sum = &totals->sums[cpu];

		if (totals->cores[cpu])
			tb7_add(merge->writer, TB7_CPUS,
				&(struct tb7_cpu){ cpu, totals->cores[cpu] });
		totals_add(sum, &totals->history.then[cpu], UINT64_MAX);
		if (!memcmp(sum, &none, sizeof(none)))
			continue;
		sum->cpu = cpu;
		tb7_add(merge->writer, TB7_TOTALS, sum);
	}
}

static void write_counts(struct merge *merge)
{
	struct tb7_count *cells = merge->totals->counts;

	for (size_t i = 0; i < nr_cells(merge); i++) {
		if (!cells[i].count && !cells[i].enabled_ns)
			continue;
		cells[i].cpu = i / merge->events.count;
		cells[i].event = i % merge->events.count;
		tb7_add(merge->writer, TB7_COUNTS, &cells[i]);
	}
}

void merge_totals_finish(struct merge *merge)
{
	struct merge_totals __autofree *totals = merge->totals;

	write_cpus(merge);
	write_readings(merge);
	write_counts(merge);
	free(totals->cores);
	free(totals->sums);
	free(totals->history.running);
	free(totals->history.then);
	free(totals->counts);
	free(totals->readings);
	free(totals->steps.items);
}
