// SPDX-License-Identifier: GPL-2.0
/* Copies the processes, threads and ITT tasks of a merge's inputs, under their new numbers. */
#include <sys/param.h>

#include "merge/content.h"
#include "merge/internal.h"
#include "profile/tasks.h"

static bool is_same(const struct merge *merge, uint64_t pid, uint32_t tid, struct span before,
		    struct span after)
{
	return merge->boundary->is_same(merge->boundary->context, (uint32_t)pid, tid, before.last,
					after.first ?: UINT64_MAX);
}

static void copy_processes(struct merge *merge, struct merge_source *source,
			   const struct merge_source *earlier)
{
	const struct profile *profile = source->profile;
	uint32_t *rows = array_reserve(&source->numbers.processes, profile->processes.count);
	struct last_rows last = {};

	for (uint32_t i = 1; earlier && i < earlier->profile->processes.count; i++)
		last_rows_set(&last, earlier->profile->processes.items[i].pid, i);
	for (size_t i = 1; i < profile->processes.count; i++) {
		struct tb7_process process = profile->processes.items[i];
		uint32_t was = earlier ? last_rows_claim(&last, process.pid) : 0;

		if (was && is_same(merge, process.pid, 0, earlier->input->process_spans[was],
				   source->input->process_spans[i])) {
			rows[i] = earlier->numbers.processes.items[was];
			continue;
		}
		if (!process.host[0] && strcmp(profile->run.host, merge->run.host) != 0)
			process.host = profile->run.host;
		rows[i] = tb7_add(merge->writer, TB7_PROCESSES, &process);
	}
	last_rows_clear(&last);
}

static uint64_t thread_id(const struct merge_source *source, size_t row)
{
	const struct profile_thread *thread = &source->profile->threads.items[row];

	return pair_of(renumber(&source->numbers, TB7_PROCESSES, thread->process), thread->tid);
}

static void copy_threads(struct merge *merge, struct merge_source *source,
			 const struct merge_source *earlier)
{
	const struct profile *profile = source->profile;
	uint32_t *rows = array_reserve(&source->numbers.threads, profile->threads.count);
	/* By a thread's first row in the input: its newest row in the output. */
	uint32_t __autofree *newest = xcalloc(profile->threads.count, sizeof(*newest));
	struct last_rows last = {};

	for (uint32_t i = 1; earlier && i < earlier->profile->threads.count; i++)
		last_rows_set(&last, thread_id(earlier, i), i);
	for (size_t i = 1; i < profile->threads.count; i++) {
		const struct profile_thread *thread = &profile->threads.items[i], *old = NULL;
		uint32_t was =
			thread->first == i ? last_rows_claim(&last, thread_id(source, i)) : 0;
		uint32_t *row = &newest[thread->first];

		if (earlier && was)
			old = &earlier->profile->threads.items[was];
		if (old && !is_same(merge, profile->processes.items[thread->process].pid,
				    thread->tid, earlier->input->thread_spans[old->first],
				    source->input->thread_spans[i]))
			old = NULL;
		if (old)
			*row = earlier->numbers.threads.items[was];
		if (!old || strcmp(old->name, thread->name) != 0 ||
		    strcmp(old->cgroup, thread->cgroup) != 0)
			*row = tb7_add(merge->writer, TB7_THREADS, &(struct tb7_thread){
				renumber(&source->numbers, TB7_PROCESSES, thread->process),
				thread->tid, thread->name, *row, thread->cgroup, thread->flags });
		rows[i] = *row;
	}
	last_rows_clear(&last);
}

static void copy_lifetimes(struct merge *merge, const struct merge_source *source)
{
	array_for_each(old, &source->profile->lifetimes) {
		struct tb7_lifetime lifetime = {
			old->thread, MAX(old->start + source->input->shift, merge->from),
			old->end + source->input->shift,
		};

		if (lifetime.end >= lifetime.start)
			merge_copy_row(merge, source, TB7_LIFETIMES, &lifetime);
	}
}

static void copy_itt_tasks(struct merge *merge, struct merge_source *source)
{
	const struct profile *profile = source->profile;
	uint32_t *rows = merge_new_numbers(source, TB7_TASKS, profile->tasks.count);

	for (size_t i = 1; i < profile->tasks.count; i++) {
		struct tb7_task task = profile->tasks.items[i];

		task.outer = rows[task.outer];
		if (content_add(&merge->tasks, content_of_row(TB7_TASKS, &task, 0), &rows[i]))
			tb7_add(merge->writer, TB7_TASKS, &task);
		rows[i]++;
	}
	array_for_each(old, &profile->task_times) {
		struct tb7_task_time time = *old;

		time.start += source->input->shift;
		time.end += source->input->shift;
		if (time.start <= time.end && task_time_trim(&time, merge->from, UINT64_MAX))
			merge_copy_row(merge, source, TB7_TASK_TIMES, &time);
	}
}

static void copy_regions(struct merge *merge, struct merge_source *source)
{
	const struct profile *profile = source->profile;

	source->numbers.before[TB7_REGIONS] = merge->nr_regions;
	for (size_t i = 1; i < profile->regions.count; i++)
		merge->nr_regions =
			merge_copy_row(merge, source, TB7_REGIONS, &profile->regions.items[i]);
}

void merge_tasks(struct merge *merge, struct merge_source *source,
		 const struct merge_source *earlier)
{
	copy_processes(merge, source, earlier);
	copy_threads(merge, source, earlier);
	copy_lifetimes(merge, source);
	copy_itt_tasks(merge, source);
	copy_regions(merge, source);
}
