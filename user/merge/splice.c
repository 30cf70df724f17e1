// SPDX-License-Identifier: GPL-2.0
/* The segments are the collector's own, so the numbers in them are not checked. */
#include "profile/merge_splice.h"

#include <sys/param.h>

#include "base/numbering.h"
#include "profile/tally.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

#define COLUMN(type, member) (offsetof(struct type, member) / sizeof(union tb7_cell))

/* A row of processes or of threads. */
struct task {
	uint32_t row;		/* in the output */
	uint32_t process;	/* of a thread: in its segment */
	uint32_t pid;
	uint64_t id;		/* a process's pid; a thread's process in the output, and tid */
	uint64_t last;		/* when it was last sampled */
};

struct tasks {
	ARRAY(struct task) rows;	/* of the current segment, from 0 for none */

	/* The last row of each id in the segment before, until one in this segment claims it. */
	struct numbering ids;

	ARRAY(struct task) heirs;
};

struct splice {
	struct tb7_writer *writer;
	const struct splice_input *input;
	uint64_t facts_offset, samples_offset;
	bool is_first, paused, rebasing;
	uint64_t tick;
	bool is_wait[TB7_MAX_EVENTS];
	uint32_t nr_rows[TB7_NR_TABLES], before[TB7_NR_TABLES];
	struct tasks processes, threads;
	struct numbering notices;

	ARRAY(struct tb7_totals) base;	/* by CPU */
	ARRAY(struct tb7_sample) samples;
};

/* For each column of facts, the table that it refers to, or 0. */
static const uint8_t references[TB7_NR_TABLES][TB7_MAX_COLUMNS] = {
	[TB7_THREADS][COLUMN(tb7_thread, process)]	= TB7_PROCESSES,
	[TB7_THREADS][COLUMN(tb7_thread, previous)]	= TB7_THREADS,
	[TB7_MAPPINGS][COLUMN(tb7_mapping, process)]	= TB7_PROCESSES,
	[TB7_MAPPINGS][COLUMN(tb7_mapping, module)]	= TB7_MODULES,
	[TB7_LOCATIONS][COLUMN(tb7_location, module)]	= TB7_MODULES,
	[TB7_FRAMES][COLUMN(tb7_frame, caller)]		= TB7_FRAMES,
	[TB7_FRAMES][COLUMN(tb7_frame, location)]	= TB7_LOCATIONS,
	[TB7_SYMBOLS][COLUMN(tb7_symbol, module)]	= TB7_MODULES,
	[TB7_LINES][COLUMN(tb7_line, location)]		= TB7_LOCATIONS,
	[TB7_LINES][COLUMN(tb7_line, file)]		= TB7_TEXTS,
	[TB7_LINES][COLUMN(tb7_line, function)]		= TB7_TEXTS,
	[TB7_LINES][COLUMN(tb7_line, origin)]		= TB7_TEXTS,
	[TB7_NAMINGS][COLUMN(tb7_naming, module)]	= TB7_MODULES,
	[TB7_BRANCHES][COLUMN(tb7_branch, older)]	= TB7_BRANCHES,
	[TB7_BRANCHES][COLUMN(tb7_branch, from)]	= TB7_LOCATIONS,
	[TB7_BRANCHES][COLUMN(tb7_branch, to)]		= TB7_LOCATIONS,
	[TB7_REGIONS][COLUMN(tb7_region, process)]	= TB7_PROCESSES,
	[TB7_LIVES][COLUMN(tb7_life, thread)]		= TB7_THREADS,
};

static uint64_t new_row(const struct splice *splice, enum tb7_table_kind kind, uint64_t row)
{
	if (kind == TB7_PROCESSES)
		return splice->processes.rows.items[row].row;
	return row ? row + splice->before[kind] : 0;
}

/* The output's row for the task in the segment before, if this is still the same task. */
static uint32_t claim(const struct splice *splice, struct tasks *tasks, const struct task *task,
		      uint32_t tid)
{
	const struct merge_joint *joint = splice->input->joint;
	struct task *heir;
	uint32_t number, row;

	if (!joint || !numbering_find(&tasks->ids, task->id, 0, &number))
		return 0;
	heir = &tasks->heirs.items[number];
	row = heir->row;
	heir->row = 0;
	return joint->is_same(joint->context, task->pid, tid, heir->last, splice->input->end) ?
	       row : 0;
}

static void copy_process(struct splice *splice, const struct tb7_process *process)
{
	struct task task = { .pid = (uint32_t)process->pid, .id = process->pid };

	task.row = claim(splice, &splice->processes, &task, 0) ?:
		   tb7_add(splice->writer, TB7_PROCESSES, process);
	*array_push(&splice->processes.rows) = task;
}

/* @process is its row in the segment. */
static void join_thread(struct splice *splice, struct tb7_thread *thread, uint32_t process)
{
	struct task task = {
		.row = splice->nr_rows[TB7_THREADS] + 1,
		.process = process,
		.pid = splice->processes.rows.items[process].pid,
		.id = pair_of(thread->process, thread->tid),
	};

	if (!thread->previous)
		thread->previous = claim(splice, &splice->threads, &task, (uint32_t)thread->tid);
	*array_push(&splice->threads.rows) = task;
}

/* The functions that return bool say whether the row is to be written. */
static bool rebase_totals(struct splice *splice, struct tb7_totals *totals)
{
	while (splice->base.count <= totals->cpu)
		*array_push(&splice->base) = (struct tb7_totals){};
	if (splice->rebasing)
		splice->base.items[totals->cpu] = *totals;
	totals_add(totals, &splice->base.items[totals->cpu], UINT64_MAX);
	return !splice->rebasing;
}

static bool follow_moment(struct splice *splice, const struct tb7_moment *moment)
{
	bool pauses = moment->kind == TB7_MOMENT_PAUSE;

	if (moment->kind == TB7_MOMENT_FLUSH)
		splice->rebasing = false;
	if (!pauses && moment->kind != TB7_MOMENT_RESUME)
		return true;
	if (pauses == splice->paused ||
	    (pauses && splice->input->closed && moment->time == splice->input->end))
		return false;
	splice->paused = pauses;
	return true;
}

static bool is_new_notice(struct splice *splice, const struct tb7_notice *notice)
{
	size_t known = splice->notices.keys.count;

	return numbering_get_text(&splice->notices, notice->text) == known;
}

static bool adapt(struct splice *splice, enum tb7_table_kind kind, void *row, const void *original)
{
	switch (kind) {
	case TB7_RUN:
		splice->tick = ((struct tb7_run *)row)->tick;
		return splice->is_first;
	case TB7_EVENTS:
		if (splice->is_first)
			splice->is_wait[splice->nr_rows[kind]] =
				((struct tb7_event *)row)->kind == SEP_EVENT_SWITCH;
		return splice->is_first;
	case TB7_ARGUMENTS:
	case TB7_CPUS:
		return splice->is_first;
	case TB7_PROCESSES:
		copy_process(splice, row);
		return false;
	case TB7_THREADS:
		join_thread(splice, row, (uint32_t)((const struct tb7_thread *)original)->process);
		return true;
	case TB7_TOTALS:
		return rebase_totals(splice, row);
	case TB7_MOMENTS:
		return follow_moment(splice, row);
	case TB7_NOTICES:
		return is_new_notice(splice, row);
	default:
		return true;
	}
}

static const char *copy_facts(void *context, const struct tb7_table *table)
{
	unsigned int nr_columns = tb7_schemas[table->kind].nr_columns;
	const uint8_t *targets = references[table->kind];
	const union tb7_cell *cells = table->rows;
	struct splice *splice = context;

	for (size_t i = 0; i < table->nr_rows; i++, cells += nr_columns) {
		union tb7_cell row[TB7_MAX_COLUMNS] = {};

		memcpy(row, cells, nr_columns * sizeof(*row));
		for (unsigned int at = 0; at < nr_columns; at++)
			if (targets[at])
				row[at].number = new_row(splice, targets[at], row[at].number);
		if (adapt(splice, table->kind, row, cells))
			splice->nr_rows[table->kind] = tb7_add(splice->writer, table->kind, row);
	}
	return NULL;
}

static const char *copy_samples(void *context, const struct tb7_table *table)
{
	struct splice *splice = context;
	struct tb7_sample *samples = array_reserve(&splice->samples, table->nr_rows);

	memcpy(samples, table->rows, table->nr_rows * sizeof(*samples));
	for (struct tb7_sample *sample = samples; sample < samples + table->nr_rows; sample++) {
		struct task *thread = &splice->threads.rows.items[sample->thread];
		struct task *process = &splice->processes.rows.items[thread->process];

		thread->last = MAX(thread->last, sample->time * splice->tick);
		process->last = MAX(process->last, thread->last);
		sample->thread = new_row(splice, TB7_THREADS, sample->thread);
		sample->location = new_row(splice, TB7_LOCATIONS, sample->location);
		sample->frame = new_row(splice, TB7_FRAMES, sample->frame);
		sample->branch = new_row(splice, TB7_BRANCHES, sample->branch);
		sample->link = new_row(splice, splice->is_wait[sample->event] ? TB7_THREADS :
										TB7_REGIONS,
				       sample->link);
	}
	tb7_write(splice->writer, samples, table->nr_rows);
	return NULL;
}

/* The reader sees the segment as it was when it was opened, and samples need its facts. */
static int copy_chunk(struct splice *splice, struct tb7_reader *reader, struct error *err)
{
	int got = tb7_scan_next(reader, TB7_CHUNK_FACTS, &splice->facts_offset, copy_facts, splice,
				err) ?:
		  tb7_scan_next(reader, TB7_CHUNK_SAMPLES, &splice->samples_offset, copy_samples,
				splice, err);

	if (!got)
		tb7_write(splice->writer, NULL, 0);
	return got < 0 || tb7_writer_check(splice->writer, err) ? -1 : got;
}

int splice_copy(struct splice *splice, const struct splice_input *input, uint64_t until,
		struct error *err)
{
	struct tb7_reader *reader = tb7_reader_open(input->fd, "the ring buffer", err);
	int got;

	if (!reader)
		return -1;
	splice->input = input;
	do {
		got = copy_chunk(splice, reader, err);
	} while (got > 0 && monotonic_ns() < until);
	splice->input = NULL;
	tb7_reader_free(reader);
	return got;
}

static void hand_down(struct tasks *tasks)
{
	numbering_free(&tasks->ids);
	tasks->ids = (struct numbering){};
	tasks->heirs.count = 0;
	for (size_t i = 1; i < tasks->rows.count; i++) {
		uint32_t number = numbering_get(&tasks->ids, tasks->rows.items[i].id, 0);

		if (number == tasks->heirs.count)
			array_push(&tasks->heirs);
		tasks->heirs.items[number] = tasks->rows.items[i];
	}
	tasks->rows.count = 0;
	*array_push(&tasks->rows) = (struct task){};
}

void splice_next(struct splice *splice)
{
	splice->is_first = false;
	splice->facts_offset = 0;
	splice->samples_offset = 0;
	memcpy(splice->before, splice->nr_rows, sizeof(splice->before));
	hand_down(&splice->processes);
	hand_down(&splice->threads);
}

struct splice *splice_new(int out, bool rebased)
{
	struct splice *splice = xcalloc(1, sizeof(*splice));

	splice_next(splice);
	splice->writer = tb7_writer_new(out);
	splice->is_first = true;
	splice->rebasing = rebased;
	return splice;
}

static void free_tasks(struct tasks *tasks)
{
	free(tasks->rows.items);
	free(tasks->heirs.items);
	numbering_free(&tasks->ids);
}

void splice_free(struct splice *splice)
{
	if (!splice)
		return;
	tb7_writer_free(splice->writer);
	free_tasks(&splice->processes);
	free_tasks(&splice->threads);
	numbering_free(&splice->notices);
	free(splice->base.items);
	free(splice->samples.items);
	free(splice);
}
