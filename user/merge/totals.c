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

static void write_cpus(struct merge *merge, size_t nr_cpus)
{
	for (size_t cpu = 0; cpu < nr_cpus; cpu++) {
		const char *core = NULL;

		for_each_input(input, merge) {
			const struct profile *profile = input->profile;
			const char *own = profile_core(profile, cpu);

			if (cpu >= profile->cpus.count || !profile->cpus.items[cpu].sampled)
				continue;
			core = !core || !strcmp(core, own) ? own : "";
		}
		if (core)
			tb7_add(merge->writer, TB7_CPUS, &(struct tb7_cpu){ cpu, core });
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

/* Totals accumulate across segments: take the last one's, less what they were at merge->from. */
static int write_totals(struct merge *merge, size_t nr_cpus, struct error *err)
{
	struct merge_input *last = &merge->inputs[merge->count - 1];
	struct tb7_totals __autofree *running = xcalloc(nr_cpus, sizeof(*running));
	struct tb7_totals __autofree *then = xcalloc(nr_cpus, sizeof(*then));
	struct history history = { merge->from, nr_cpus, running, then };
	int result = 0;

	for_each_input(input, merge)
		if (merge->from && !result)
			result = tb7_scan(input->profile->reader, TB7_CHUNK_METADATA,
					  follow_history, &history, err);
	for (size_t cpu = 0; cpu < nr_cpus; cpu++) {
		struct tb7_totals none = { .cpu = cpu }, sum = none;

		for_each_input(input, merge)
			if (cpu < input->profile->cpus.count && (!merge->boundary || input == last))
				totals_add(&sum, &input->profile->cpus.items[cpu].totals, 1);
		totals_add(&sum, &history.then[cpu], UINT64_MAX);
		if (memcmp(&sum, &none, sizeof(sum)) != 0)
			tb7_add(merge->writer, TB7_TOTALS, &sum);
	}
	return result;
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

/* Turns each input's cumulative readings into increments, and sums those in order of time. */
static void write_readings(struct merge *merge, struct tb7_count *cells, size_t nr_cells)
{
	__autofree ARRAY(struct tb7_count) steps = {};

	for_each_input(input, merge) {
		array_for_each(now, &input->profile->readings) {
			uint64_t event = input->events[now->event];
			struct tb7_count *before = &cells[now->cpu * merge->events.count + event];

			*array_push(&steps) = (struct tb7_count){
				now->cpu, event, now->count - before->count,
				now->enabled_ns - before->enabled_ns,
				now->running_ns - before->running_ns, now->time + input->shift };
			*before = *now;
		}
		if (input->profile->readings.count)
			memset(cells, 0, nr_cells * sizeof(*cells));
	}
	array_sort(steps.items, steps.count, sizeof(*steps.items), compare_readings);
	array_for_each(step, &steps) {
		struct tb7_count *sum = &cells[step->cpu * merge->events.count + step->event];

		add_count(step, sum);
		*sum = *step;
		tb7_add(merge->writer, TB7_COUNTS, sum);
	}
	memset(cells, 0, nr_cells * sizeof(*cells));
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
static void add_counts(const struct merge *merge, const struct merge_input *input,
		       struct tb7_count *cells)
{
	const struct profile *profile = input->profile;
	size_t nr_events = merge->events.count, last = MAX(profile->cpus.count, 1) - 1;

	for (size_t event = 0; event < profile->events.count; event++) {
		struct tb7_count *column = &cells[input->events[event]];

		if (counts_estimated(profile) && !(merge->end.flags & TB7_END_ESTIMATED)) {
			double share = counts_running_share(profile, event, NULL);
			struct tb7_count estimate = {
				.count = counts_estimate(&profile->events.items[event],
							 input->amounts[event], share),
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
		if (merge->from ||
		    counts_estimated(merge->inputs[merge->count - 1].profile))
			merge->end.flags |= TB7_END_ESTIMATED;
		return;
	}
	for_each_input(input, merge) {
		nr_estimated += counts_estimated(input->profile);
		for (size_t event = 0; event < input->profile->events.count; event++)
			one_rule &= counts_running_share(input->profile, event, NULL) >= 1;
	}
	if (nr_estimated == merge->count && one_rule)
		merge->end.flags |= TB7_END_ESTIMATED;
	else if (nr_estimated)
		merge_notice(merge, "merged_counts",
			     "the counts of %zu of the %zu files are estimates: samples times period.",
			     nr_estimated, merge->count);
}

static void write_counts(struct merge *merge, size_t nr_cpus)
{
	size_t nr_events = merge->events.count, nr_cells = nr_cpus * nr_events;
	struct tb7_count __autofree *cells = xcalloc(nr_cells, sizeof(*cells));

	write_readings(merge, cells, nr_cells);
	for_each_input(input, merge)
		if (!merge->boundary || input == &merge->inputs[merge->count - 1])
			add_counts(merge, input, cells);
	for (size_t i = 0; i < nr_cells; i++) {
		if (!cells[i].count && !cells[i].enabled_ns)
			continue;
		cells[i].cpu = i / nr_events;
		cells[i].event = i % nr_events;
		tb7_add(merge->writer, TB7_COUNTS, &cells[i]);
	}
}

int merge_totals(struct merge *merge, struct error *err)
{
	size_t nr_cpus = 1;

	for_each_input(input, merge)
		nr_cpus = MAX(nr_cpus, input->profile->cpus.count);
	write_cpus(merge, nr_cpus);
	decide_on_estimates(merge);
	write_counts(merge, nr_cpus);
	return write_totals(merge, nr_cpus, err);
}
