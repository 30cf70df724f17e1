// SPDX-License-Identifier: GPL-2.0
/* Copies the tasks and the code of a merge's inputs, under their new numbers. */
#include <sys/param.h>

#include "merge/internal.h"
#include "profile/tasks.h"

static uint32_t copy_row(struct merge *merge, const struct merge_input *input,
			 enum tb7_table_kind kind, const void *row)
{
	union tb7_cell copy[TB7_MAX_COLUMNS];

	renumber_row(&input->numbers, kind, row, copy);
	return tb7_add(merge->writer, kind, copy);
}

static bool is_same(const struct merge *merge, uint64_t pid, uint32_t tid, struct span before,
		    struct span after)
{
	return merge->boundary->is_same(merge->boundary->context, (uint32_t)pid, tid, before.last,
					after.first ?: UINT64_MAX);
}

static void copy_processes(struct merge *merge, struct merge_input *input,
			   const struct merge_input *earlier)
{
	const struct profile *profile = input->profile;
	uint32_t *rows = array_reserve(&input->numbers.processes, profile->processes.count);
	struct last_rows last = {};

	for (uint32_t i = 1; earlier && i < earlier->profile->processes.count; i++)
		last_rows_set(&last, earlier->profile->processes.items[i].pid, i);
	for (size_t i = 1; i < profile->processes.count; i++) {
		struct tb7_process process = profile->processes.items[i];
		uint32_t was = earlier ? last_rows_claim(&last, process.pid) : 0;

		if (was && is_same(merge, process.pid, 0, earlier->process_spans[was],
				   input->process_spans[i])) {
			rows[i] = earlier->numbers.processes.items[was];
			continue;
		}
		if (!process.host[0] && strcmp(profile->run.host, merge->run.host) != 0)
			process.host = profile->run.host;
		rows[i] = tb7_add(merge->writer, TB7_PROCESSES, &process);
	}
	last_rows_clear(&last);
}

static uint64_t thread_id(const struct merge_input *input, size_t row)
{
	const struct profile_thread *thread = &input->profile->threads.items[row];

	return pair_of(renumber(&input->numbers, TB7_PROCESSES, thread->process), thread->tid);
}

static void copy_threads(struct merge *merge, struct merge_input *input,
			 const struct merge_input *earlier)
{
	const struct profile *profile = input->profile;
	uint32_t *rows = array_reserve(&input->numbers.threads, profile->threads.count);
	/* By a thread's first row in the input: its newest row in the output. */
	uint32_t __autofree *newest = xcalloc(profile->threads.count, sizeof(*newest));
	struct last_rows last = {};

	for (uint32_t i = 1; earlier && i < earlier->profile->threads.count; i++)
		last_rows_set(&last, thread_id(earlier, i), i);
	for (size_t i = 1; i < profile->threads.count; i++) {
		const struct profile_thread *thread = &profile->threads.items[i], *old = NULL;
		uint32_t was = thread->first == i ? last_rows_claim(&last, thread_id(input, i)) : 0;
		uint32_t *row = &newest[thread->first];

		if (earlier && was)
			old = &earlier->profile->threads.items[was];
		if (old && !is_same(merge, profile->processes.items[thread->process].pid,
				    thread->tid, earlier->thread_spans[old->first],
				    input->thread_spans[i]))
			old = NULL;
		if (old)
			*row = earlier->numbers.threads.items[was];
		if (!old || strcmp(old->name, thread->name) != 0 ||
		    strcmp(old->cgroup, thread->cgroup) != 0)
			*row = tb7_add(merge->writer, TB7_THREADS, &(struct tb7_thread){
				renumber(&input->numbers, TB7_PROCESSES, thread->process),
				thread->tid, thread->name, *row, thread->cgroup, thread->flags });
		rows[i] = *row;
	}
	last_rows_clear(&last);
}

static void copy_lifetimes(struct merge *merge, const struct merge_input *input)
{
	array_for_each(old, &input->profile->lifetimes) {
		struct tb7_lifetime lifetime = {
			old->thread, MAX(old->start + input->shift, merge->from),
			old->end + input->shift,
		};

		if (lifetime.end >= lifetime.start)
			copy_row(merge, input, TB7_LIFETIMES, &lifetime);
	}
}

static void copy_tasks(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;

	for (size_t i = 1; i < profile->tasks.count; i++)
		copy_row(merge, input, TB7_TASKS, &profile->tasks.items[i]);
	array_for_each(old, &profile->task_times) {
		struct tb7_task_time time = *old;

		time.start += input->shift;
		time.end += input->shift;
		if (time.start <= time.end && task_time_trim(&time, merge->from, UINT64_MAX))
			copy_row(merge, input, TB7_TASK_TIMES, &time);
	}
}

static void copy_modules(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;

	for (size_t i = 1; i < profile->modules.count; i++)
		copy_row(merge, input, TB7_MODULES, &profile->modules.items[i]);
	array_for_each(mapping, &profile->mappings)
		copy_row(merge, input, TB7_MAPPINGS, mapping);
	array_for_each(symbol, &profile->symbols)
		copy_row(merge, input, TB7_SYMBOLS, symbol);
	array_for_each(result, &profile->symbolizations)
		copy_row(merge, input, TB7_SYMBOLIZATIONS, result);
	for (size_t i = 1; i < profile->regions.count; i++)
		copy_row(merge, input, TB7_REGIONS, &profile->regions.items[i]);
}

static uint32_t text_row(struct merge *merge, const char *text)
{
	size_t known = merge->texts.keys.count;
	uint32_t row = text[0] ? 1 + idmap_get(&merge->texts, (uintptr_t)text, 0) : 0;

	if (row > known)
		tb7_add(merge->writer, TB7_TEXTS, &(struct tb7_text){ text });
	return row;
}

static void copy_locations(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;

	for (size_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		uint32_t row =
			copy_row(merge, input, TB7_LOCATIONS,
				 &(struct tb7_location){ location->module, location->offset });

		for (uint32_t depth = 0; depth < location->nr_lines; depth++) {
			const struct profile_line *line =
				&profile->lines.items[location->line + depth];

			tb7_add(merge->writer, TB7_LINES, &(struct tb7_line){
				row, depth, text_row(merge, line->file), line->number,
				.function = text_row(merge, line->symbol),
				.origin = text_row(merge, line->origin) });
		}
	}
}

static void copy_code(struct merge *merge, const struct merge_input *input)
{
	array_for_each(code, &input->profile->code)
		copy_row(merge, input, TB7_CODE, code);
	array_for_each(placement, &input->profile->placements)
		copy_row(merge, input, TB7_PLACEMENTS, placement);
}

static void copy_chains(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;

	for (size_t i = 1; i < profile->frames.count; i++) {
		const struct profile_frame *frame = &profile->frames.items[i];

		/* Not by copy_row(): these are most of a file's rows, and this is faster. */
		tb7_add(merge->writer, TB7_FRAMES, &(struct tb7_frame){
			renumber(&input->numbers, TB7_FRAMES, frame->caller),
			renumber(&input->numbers, TB7_LOCATIONS, frame->location),
			(frame->exact ? TB7_FRAME_EXACT : 0) |
			(frame->interpreted ? TB7_FRAME_INTERPRETED : 0) });
	}
	for (size_t i = 1; i < profile->branches.count; i++) {
		const struct profile_branch *branch = &profile->branches.items[i];

		copy_row(merge, input, TB7_BRANCHES, &(struct tb7_branch){
			branch->older, branch->from, branch->to, branch->flags, branch->cycles });
	}
}

void merge_tables(struct merge *merge)
{
	const struct merge_input *earlier = NULL;

	for_each_input(input, merge) {
		for (size_t kind = 0; earlier && kind < TB7_NR_TABLES; kind++)
			input->numbers.before[kind] =
				earlier->numbers.before[kind] + earlier->profile->nr_rows[kind];
		copy_processes(merge, input, merge->boundary ? earlier : NULL);
		copy_threads(merge, input, merge->boundary ? earlier : NULL);
		copy_lifetimes(merge, input);
		copy_tasks(merge, input);
		copy_modules(merge, input);
		copy_locations(merge, input);
		copy_code(merge, input);
		copy_chains(merge, input);
		earlier = input;
	}
}
