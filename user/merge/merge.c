// SPDX-License-Identifier: GPL-2.0
/* Runs a merge, and writes the merged file's run, markers, notices and end. */
#include "merge/merge.h"

#include <sys/param.h>

#include "merge/internal.h"

#define MOST_LISTED 4

/* At @time, the number of inputs that are sampling changes by @step. */
struct edge {
	uint64_t time;
	int step;
};

/* Shifts all inputs to the clock of the one that began first. */
static void align_times(struct merge *merge)
{
	const struct profile *first = merge->inputs[0].profile;

	for_each_input(input, merge)
		if (!merge->boundary && input->profile->run.wall_time < first->run.wall_time)
			first = input->profile;
	merge->run = first->run;
	merge->end = first->end;
	for_each_input(input, merge) {
		const struct profile *profile = input->profile;

		if (!merge->boundary)
			input->shift = first->run.start_time - profile->run.start_time +
				       profile->run.wall_time - first->run.wall_time;
		if (profile->end.time + input->shift >= merge->end.time) {
			merge->end = profile->end;
			merge->end.time += input->shift;
		}
	}
	if (merge->from > merge->run.start_time) {
		merge->run.wall_time += merge->from - merge->run.start_time;
		merge->run.start_time = merge->from;
	}
	merge->run.tick = MERGE_TICK_NS;
}

static const char *run_text(const struct merge_input *input, size_t member)
{
	return *(const char *const *)((const char *)&input->profile->run + member);
}

/* Joins the first few distinct values that the inputs have for one text of struct tb7_run. */
static const char *list_texts(struct merge *merge, size_t member)
{
	const char *seen[MOST_LISTED];
	char *list = xstrdup("");
	size_t count = 0;

	for_each_input(input, merge) {
		const char *text = run_text(input, member);
		size_t i = 0;

		while (i < count && strcmp(seen[i], text) != 0)
			i++;
		if (i < count || !text[0])
			continue;
		list = reconcat(list, list, count ? ", " : "", count < MOST_LISTED ? text : "...",
				NULL);
		if (count == MOST_LISTED)
			break;
		seen[count++] = text;
	}
	return profile_adopt(merge->inputs[0].profile, list);
}

#define LIST_TEXTS(merge, member) \
	((merge)->run.member = list_texts(merge, offsetof(struct tb7_run, member)))

static void write_run(struct merge *merge)
{
	const struct profile *first = merge->inputs[0].profile;
	struct tb7_run *run = &merge->run;

	LIST_TEXTS(merge, version);
	LIST_TEXTS(merge, host);
	LIST_TEXTS(merge, kernel);
	LIST_TEXTS(merge, machine);
	LIST_TEXTS(merge, cpu);
	LIST_TEXTS(merge, engine);
	LIST_TEXTS(merge, engine_reason);
	LIST_TEXTS(merge, target_cgroup);
	LIST_TEXTS(merge, stack_method);
	LIST_TEXTS(merge, copy_reason);
	for_each_input(input, merge) {
		const struct tb7_run *own = &input->profile->run;

		if (strcmp(own->boot_id, run->boot_id) != 0)
			run->boot_id = "";
		if (strcmp(own->analysis, run->analysis) != 0)
			run->analysis = "";
		/* One CPU's formulas must not be applied to another's counts. */
		if (strcmp(own->event_table, run->event_table) != 0 ||
		    (own->nr_cpus > own->nr_cores) != (run->nr_cpus > run->nr_cores))
			run->event_table = "";
		if (strcmp(own->metrics, run->metrics) != 0)
			run->metrics = "";
		if (!strcmp(run->stacks, "none"))
			run->stacks = own->stacks;
		if (!own->target_pid)
			run->target_pid = 0;
	}
	tb7_add(merge->writer, TB7_RUN, run);
	array_for_each(word, &first->arguments)
		tb7_add(merge->writer, TB7_ARGUMENTS, &(struct tb7_argument){ *word });
}

static int compare_notices(const void *left, const void *right)
{
	const struct tb7_notice *a = left, *b = right;

	return strcmp(a->code, b->code) ?: strcmp(a->text, b->text);
}

static void write_notices(struct merge *merge)
{
	__autofree ARRAY(struct tb7_notice) all = {};

	for_each_input(input, merge) {
		const struct profile *profile = input->profile;
		size_t number = (size_t)(input - merge->inputs) + 1;

		array_for_each(notice, &profile->notices)
			*array_push(&all) = *notice;
		if (!profile_is_complete(profile))
			merge_notice(merge, "incomplete",
				     "file %zu of %zu, from %s, is incomplete. It adds only its first %.1f s.",
				     number, merge->count, profile->run.host,
				     profile_seconds(profile, profile->end.time));
		if (strcmp(merge->run.stacks, "none") != 0 && !strcmp(profile->run.stacks, "none"))
			merge_notice(merge, "merged_stacks",
				     "file %zu of %zu, from %s, has no stacks, so its samples have no callers.",
				     number, merge->count, profile->run.host);
	}
	array_sort(all.items, all.count, sizeof(*all.items), compare_notices);
	for (size_t i = 0; i < all.count; i++)
		if (!i || compare_notices(&all.items[i - 1], &all.items[i]))
			tb7_add(merge->writer, TB7_NOTICES, &all.items[i]);
}

static int compare_edges(const void *a, const void *b)
{
	return compare_u64(((const struct edge *)a)->time, ((const struct edge *)b)->time);
}

/* The merged file is paused whenever no input is sampling, as between two runs. */
static void write_pauses(struct merge *merge)
{
	__autofree ARRAY(struct edge) edges = {};
	bool paused = false;
	int sampling = 0;

	for_each_input(input, merge) {
		const struct profile *profile = input->profile;
		int on = 1;

		*array_push(&edges) = (struct edge){ profile->run.start_time + input->shift, 1 };
		array_for_each(marker, &profile->markers) {
			if (marker->kind != (on ? TB7_MARKER_PAUSE : TB7_MARKER_RESUME))
				continue;
			on = !on;
			*array_push(&edges) =
				(struct edge){ marker->time + input->shift, on ? 1 : -1 };
		}
		*array_push(&edges) = (struct edge){ profile->end.time + input->shift, -on };
	}
	array_sort(edges.items, edges.count, sizeof(*edges.items), compare_edges);
	for (size_t i = 0; i + 1 < edges.count; i++) {
		uint64_t time = MAX(edges.items[i].time, merge->from);

		sampling += edges.items[i].step;
		if (edges.items[i + 1].time <= time || paused == !sampling)
			continue;
		paused = !sampling;
		tb7_add(merge->writer, TB7_MARKERS, &(struct tb7_marker){
			.kind = paused ? TB7_MARKER_PAUSE : TB7_MARKER_RESUME, .time = time });
	}
}

static void write_markers(struct merge *merge)
{
	bool __autofree *down = xcalloc(TB7_MAX_CPU + 1, sizeof(*down));	/* at merge->from */

	__autofree ARRAY(struct tb7_marker) all = {};

	for_each_input(input, merge) {
		array_for_each(own, &input->profile->markers) {
			struct tb7_marker marker = *own;

			marker.time += input->shift;
			if (marker.kind == TB7_MARKER_PAUSE || marker.kind == TB7_MARKER_RESUME)
				continue;
			if (marker.time >= merge->from)
				*array_push(&all) = marker;
			else if (marker.kind != TB7_MARKER_MARK)
				down[marker.cpu] = marker.kind == TB7_MARKER_CPU_DOWN;
		}
	}
	for (unsigned int cpu = 0; cpu <= TB7_MAX_CPU; cpu++)
		if (down[cpu])
			tb7_add(merge->writer, TB7_MARKERS,
				&(struct tb7_marker){ TB7_MARKER_CPU_DOWN, merge->from, cpu, "" });
	array_sort(all.items, all.count, sizeof(*all.items), compare_markers);
	array_for_each(item, &all)
		tb7_add(merge->writer, TB7_MARKERS, item);
}

/* A job has failed if any of its programs has. */
static void write_end(struct merge *merge)
{
	struct tb7_program program = {};
	bool launched = false;

	merge->end.user_ns = 0;
	merge->end.system_ns = 0;
	for_each_input(input, merge) {
		merge->end.user_ns += input->profile->end.user_ns;
		merge->end.system_ns += input->profile->end.system_ns;
		launched |= input->profile->has_program;
		if (!program.wait_status)
			program.wait_status = (uint32_t)input->profile->program_status;
	}
	tb7_add(merge->writer, TB7_END, &merge->end);
	if (launched)
		tb7_add(merge->writer, TB7_PROGRAM, &program);
	tb7_write(merge->writer, NULL, 0);
}

static int write_all(struct merge *merge, struct error *err)
{
	align_times(merge);
	/* profile_open() has symbolized each file already. Segments are joined unsymbolized. */
	merge->end.flags &= merge->boundary ? TB7_END_UNNAMED : 0;
	write_run(merge);
	if (merge_events(merge, err) || merge_totals(merge, err))
		return -1;
	write_notices(merge);
	write_pauses(merge);
	write_markers(merge);
	merge_tables(merge);
	if (merge_samples(merge, err))
		return -1;
	write_end(merge);
	return tb7_writer_check(merge->writer, err);
}

int merge_segments(struct profile *const *profiles, size_t count,
		   const struct merge_boundary *boundary, int out, struct error *err)
{
	struct merge_input __autofree *inputs = xcalloc(count, sizeof(*inputs));
	struct merge merge = { inputs, count, boundary, .from = boundary ? boundary->from : 0 };
	int result;

	for (size_t i = 0; i < count; i++) {
		if (!profiles[i]->has_run)
			return error_set(err, STATUS_FAILED,
					 "file %zu of %zu ends before it describes its collection. Leave it out.",
					 i + 1, count);
		inputs[i].profile = profiles[i];
	}
	merge.writer = tb7_writer_new(out);
	result = write_all(&merge, err);
	tb7_writer_free(merge.writer);
	for_each_input(input, &merge) {
		free(input->numbers.processes.items);
		free(input->numbers.threads.items);
		free(input->process_spans);
		free(input->thread_spans);
	}
	free(merge.events.items);
	idmap_free(&merge.texts);
	return result;
}

int merge_profiles(struct profile *const *profiles, size_t count, int out, struct error *err)
{
	return merge_segments(profiles, count, NULL, out, err);
}
