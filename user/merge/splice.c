// SPDX-License-Identifier: GPL-2.0
/* The segments are the collector's own, so the numbers in them are not checked. */
#include "merge/splice.h"

#include <sys/param.h>

#include "merge/renumber.h"
#include "profile/counts.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

/* A row of processes or of threads. */
struct task {
	uint32_t row;		/* in the output */
	uint32_t process;	/* of a thread: in its segment */
	uint32_t pid;
	uint64_t id;		/* the pid; for a thread, its process's output row and its tid */
	uint64_t last;		/* when it was last sampled */
};

/* The processes, or the threads, by their row in a segment. */
struct tasks {
	ARRAY(struct task) current, earlier;
	struct last_rows last;		/* in @earlier */
};

struct splice {
	struct tb7_writer *writer;
	const struct splice_input *input;
	uint64_t metadata_at, samples_at;
	bool is_first, paused, rebasing;
	uint64_t tick;
	bool is_off_cpu[TB7_MAX_EVENTS];
	uint32_t nr_rows[TB7_NR_TABLES];
	struct renumbering numbers;
	struct tasks processes, threads;
	struct idmap notices;

	ARRAY(struct tb7_totals) base;	/* by CPU */
	ARRAY(struct tb7_sample) samples;
};

/* The output's row for the task in the segment before, if this is still the same task; or 0. */
static uint32_t claim(const struct splice *splice, struct tasks *tasks, const struct task *task,
		      uint32_t tid)
{
	const struct merge_boundary *boundary = splice->input->boundary;
	uint32_t was = boundary ? last_rows_claim(&tasks->last, task->id) : 0;

	if (!was || !boundary->is_same(boundary->context, task->pid, tid,
				       tasks->earlier.items[was].last, splice->input->end))
		return 0;
	return tasks->earlier.items[was].row;
}

static void copy_process(struct splice *splice, const struct tb7_process *process)
{
	struct task task = { .pid = (uint32_t)process->pid, .id = process->pid };

	task.row = claim(splice, &splice->processes, &task, 0) ?:
		   tb7_add(splice->writer, TB7_PROCESSES, process);
	*array_push(&splice->processes.current) = task;
	*array_push(&splice->numbers.processes) = task.row;
}

/* @process is its row in the segment. */
static void join_thread(struct splice *splice, struct tb7_thread *thread, uint32_t process)
{
	struct task task = {
		.row = splice->nr_rows[TB7_THREADS] + 1,
		.process = process,
		.pid = splice->processes.current.items[process].pid,
		.id = pair_of(thread->process, thread->tid),
	};

	if (!thread->previous)
		thread->previous = claim(splice, &splice->threads, &task, (uint32_t)thread->tid);
	*array_push(&splice->threads.current) = task;
	*array_push(&splice->numbers.threads) = task.row;
}

/* Here and below, a function that returns bool says whether the row is to be written. */
static bool rebase_totals(struct splice *splice, struct tb7_totals *totals)
{
	while (splice->base.count <= totals->cpu)
		*array_push(&splice->base) = (struct tb7_totals){};
	if (splice->rebasing)
		splice->base.items[totals->cpu] = *totals;
	totals_add(totals, &splice->base.items[totals->cpu], UINT64_MAX);
	return !splice->rebasing;
}

static bool follow_marker(struct splice *splice, const struct tb7_marker *marker)
{
	bool pauses = marker->kind == TB7_MARKER_PAUSE;

	if (marker->kind == TB7_MARKER_FLUSH)
		splice->rebasing = false;
	if (!pauses && marker->kind != TB7_MARKER_RESUME)
		return true;
	if (pauses == splice->paused ||
	    (pauses && splice->input->closed && marker->time == splice->input->end))
		return false;
	splice->paused = pauses;
	return true;
}

static bool adapt(struct splice *splice, enum tb7_table_kind kind, void *row, const void *original)
{
	switch (kind) {
	case TB7_RUN:
		splice->tick = ((struct tb7_run *)row)->tick;
		return splice->is_first;
	case TB7_EVENTS:
		if (splice->is_first)
			splice->is_off_cpu[splice->nr_rows[kind]] =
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
	case TB7_MARKERS:
		return follow_marker(splice, row);
	case TB7_NOTICES:
		return idmap_add_text(&splice->notices, ((struct tb7_notice *)row)->text);
	default:
		return true;
	}
}

static const char *copy_metadata(void *context, const struct tb7_table *table)
{
	unsigned int nr_columns = tb7_schemas[table->kind].nr_columns;
	const union tb7_cell *cells = table->rows;
	struct splice *splice = context;

	for (size_t i = 0; i < table->nr_rows; i++, cells += nr_columns) {
		union tb7_cell row[TB7_MAX_COLUMNS] = {};

		renumber_row(&splice->numbers, table->kind, cells, row);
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
		struct task *thread = &splice->threads.current.items[sample->thread];
		struct task *process = &splice->processes.current.items[thread->process];

		thread->last = MAX(thread->last, sample->time * splice->tick);
		process->last = MAX(process->last, thread->last);
		renumber_sample(&splice->numbers, sample, splice->is_off_cpu[sample->event]);
	}
	tb7_write(splice->writer, samples, table->nr_rows);
	return NULL;
}

/* The reader sees the segment as it was when opened. Metadata goes first: samples refer to it. */
static int copy_chunk(struct splice *splice, struct tb7_reader *reader, struct error *err)
{
	int got = tb7_scan_next(reader, TB7_CHUNK_METADATA, &splice->metadata_at, copy_metadata,
				splice, err) ?:
		  tb7_scan_next(reader, TB7_CHUNK_SAMPLES, &splice->samples_at, copy_samples,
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

static void begin_segment(struct tasks *tasks)
{
	last_rows_clear(&tasks->last);
	free(tasks->earlier.items);
	tasks->earlier = tasks->current;
	for (uint32_t i = 1; i < tasks->earlier.count; i++)
		last_rows_set(&tasks->last, tasks->earlier.items[i].id, i);
	tasks->current = (typeof(tasks->current)){};
	*array_push(&tasks->current) = (struct task){};
}

void splice_next(struct splice *splice)
{
	splice->is_first = false;
	splice->metadata_at = 0;
	splice->samples_at = 0;
	memcpy(splice->numbers.before, splice->nr_rows, sizeof(splice->nr_rows));
	splice->numbers.processes.count = 0;
	splice->numbers.threads.count = 0;
	*array_push(&splice->numbers.processes) = 0;
	*array_push(&splice->numbers.threads) = 0;
	begin_segment(&splice->processes);
	begin_segment(&splice->threads);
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
	free(tasks->current.items);
	free(tasks->earlier.items);
	last_rows_clear(&tasks->last);
}

void splice_free(struct splice *splice)
{
	if (!splice)
		return;
	tb7_writer_free(splice->writer);
	free_tasks(&splice->processes);
	free_tasks(&splice->threads);
	idmap_free(&splice->notices);
	free(splice->numbers.processes.items);
	free(splice->numbers.threads.items);
	free(splice->base.items);
	free(splice->samples.items);
	free(splice);
}
