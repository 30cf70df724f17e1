// SPDX-License-Identifier: GPL-2.0
/* The pauses, markers and end of a merge. */
#include <sys/param.h>

#include "merge/internal.h"

/* At @time, the number of inputs that are sampling changes by @step. */
struct edge {
	uint64_t time;
	int step;
};

struct merge_history {
	ARRAY(struct edge) edges;
	ARRAY(struct tb7_marker) markers;
	bool down[TB7_MAX_CPU + 1];	/* at merge->from */

	struct tb7_end end;
	struct tb7_program program;
	bool launched;
};

static void add_edges(struct merge_history *history, const struct profile *profile, uint64_t shift)
{
	int on = 1;

	*array_push(&history->edges) = (struct edge){ profile->run.start_time + shift, 1 };
	array_for_each(marker, &profile->markers) {
		if (marker->kind != (on ? TB7_MARKER_PAUSE : TB7_MARKER_RESUME))
			continue;
		on = !on;
		*array_push(&history->edges) = (struct edge){ marker->time + shift, on ? 1 : -1 };
	}
	*array_push(&history->edges) = (struct edge){ profile->end.time + shift, -on };
}

static void add_markers(struct merge *merge, const struct profile *profile, uint64_t shift)
{
	array_for_each(own, &profile->markers) {
		uint64_t time = own->time + shift;

		if (own->kind == TB7_MARKER_PAUSE || own->kind == TB7_MARKER_RESUME)
			continue;
		if (time >= merge->from)
			*array_push(&merge->history->markers) = (struct tb7_marker){
				own->kind, time, own->cpu, profile_keep(merge->pool, own->text) };
		else if (own->kind != TB7_MARKER_MARK)
			merge->history->down[own->cpu] = own->kind == TB7_MARKER_CPU_DOWN;
	}
}

/* A job ends with its last program, and has failed if any of them has. */
static void add_end(struct merge *merge, const struct profile *profile, uint64_t shift)
{
	struct merge_history *history = merge->history;

	if (profile->end.time + shift >= history->end.time) {
		history->end.time = profile->end.time + shift;
		history->end.cause = profile_keep(merge->pool, profile->end.cause);
		/* Files have been symbolized already. Segments are joined unsymbolized. */
		history->end.flags = merge->boundary ? profile->end.flags & TB7_END_UNNAMED : 0;
	}
	history->end.user_ns += profile->end.user_ns;
	history->end.system_ns += profile->end.system_ns;
	history->launched |= profile->has_program;
	if (!history->program.wait_status)
		history->program.wait_status = (uint32_t)profile->program_status;
}

void merge_history_add(struct merge *merge, const struct merge_source *source)
{
	merge->history = merge->history ?: xcalloc(1, sizeof(*merge->history));
	add_edges(merge->history, source->profile, source->input->shift);
	add_markers(merge, source->profile, source->input->shift);
	add_end(merge, source->profile, source->input->shift);
}

static int compare_edges(const void *a, const void *b)
{
	return compare_u64(((const struct edge *)a)->time, ((const struct edge *)b)->time);
}

/* The merged file is paused whenever no input is sampling, as between two runs. */
static void write_pauses(struct merge *merge, struct edge *edges, size_t count)
{
	bool paused = false;
	int sampling = 0;

	array_sort(edges, count, sizeof(*edges), compare_edges);
	for (size_t i = 0; i + 1 < count; i++) {
		uint64_t time = MAX(edges[i].time, merge->from);

		sampling += edges[i].step;
		if (edges[i + 1].time <= time || paused == !sampling)
			continue;
		paused = !sampling;
		tb7_add(merge->writer, TB7_MARKERS, &(struct tb7_marker){
			.kind = paused ? TB7_MARKER_PAUSE : TB7_MARKER_RESUME, .time = time });
	}
}

void merge_history_finish(struct merge *merge)
{
	struct merge_history __autofree *history = merge->history;

	if (!history)
		return;
	write_pauses(merge, history->edges.items, history->edges.count);
	for (unsigned int cpu = 0; cpu <= TB7_MAX_CPU; cpu++)
		if (history->down[cpu])
			tb7_add(merge->writer, TB7_MARKERS,
				&(struct tb7_marker){ TB7_MARKER_CPU_DOWN, merge->from, cpu, "" });
	array_sort(history->markers.items, history->markers.count, sizeof(struct tb7_marker),
		   compare_markers);
	array_for_each(marker, &history->markers)
		tb7_add(merge->writer, TB7_MARKERS, marker);
	history->end.flags |= merge->estimated ? TB7_END_ESTIMATED : 0;
	tb7_add(merge->writer, TB7_END, &history->end);
	if (history->launched)
		tb7_add(merge->writer, TB7_PROGRAM, &history->program);
	free(history->edges.items);
	free(history->markers.items);
}
