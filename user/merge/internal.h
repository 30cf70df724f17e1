/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that carry out a merge share. */
#ifndef SEP_MERGE_INTERNAL_H
#define SEP_MERGE_INTERNAL_H

#include "merge/merge.h"
#include "merge/renumber.h"
#include "tb7/writer.h"

#define MERGE_TICK_NS	1000
#define MERGE_MOST_SAID	4	/* messages or notices of one kind */

/* When a task was sampled: all zeroes if never. */
struct span {
	uint64_t first, last;
};

struct input_event {
	struct tb7_event row;
	uint64_t samples;	/* without idle ones */
	uint8_t number;		/* in the output */
	bool has_stacks;
};

/* Tells a sample from those of any other collection of its command. */
struct sample_key {
	uint64_t time, cpu_and_tid;
};

/* What the first reading keeps of a file. There may be very many, so it has no tables. */
struct merge_input {
	size_t index;			/* in merge->files */
	uint64_t size;
	struct tb7_run run;
	uint64_t end_time;
	uint32_t command;		/* numbers its host, boot, target and arguments */
	struct sample_key first;	/* of its earliest sample after the start; or zeroes */
	bool is_complete, is_estimated, is_multiplexed;
	size_t nr_cpus, nr_events;
	struct input_event *events;
	uint64_t shift;			/* to add to its times */
	/* Only for segments. Threads are by their first row. */
	struct span *process_spans, *thread_spans;
};

/* A file while it is copied. */
struct merge_source {
	const struct merge_input *input;
	struct profile *profile;
	struct renumbering numbers;
	uint64_t *offsets;			/* by location: its offset in the output */
	uint64_t amounts[TB7_MAX_EVENTS];	/* by its own event: see sample_amount() */
};

struct merge {
	const struct merge_files *files;
	struct merge_input *inputs;
	size_t count;
	const struct merge_boundary *boundary;	/* if they are segments of one collection */
	uint64_t from;

	/* The inputs' texts, each kept once. */
	struct profile *pool;
	struct idmap pooled, commands;

	ARRAY(const char *) pooled_texts;
	uint64_t progress_due;

	struct tb7_writer *writer;
	struct tb7_run run;

	ARRAY(struct tb7_event) events;
	bool rescaled;		/* some event's periods differ */
	bool estimated;		/* the counts are left to the reader to estimate */

	/* What builds up as the files are copied. Each belongs to the file that it is named for. */
	struct merge_history *history;
	struct merge_totals *totals;
	struct merge_modules *modules;
	struct merge_code *code;
	struct merge_notices *notices;

	ARRAY(struct tb7_sample) samples;	/* not yet written */
	uint32_t nr_regions;
	struct idmap tasks;
};

#define for_each_input(input, merge) \
	for (struct merge_input *input = (merge)->inputs; \
	     (input) < (merge)->inputs + (merge)->count; (input)++)

static inline struct profile *input_open_profile(const struct merge *merge,
						 const struct merge_input *input,
						 bool with_symbols, struct error *err)
{
	return merge->files->open(merge->files->context, input->index, with_symbols, err);
}

static inline void input_close_profile(const struct merge *merge, struct profile *profile)
{
	if (profile)
		merge->files->close(merge->files->context, profile);
}

static inline struct sample_key sample_key_of(const struct profile *profile,
					      const struct tb7_sample *sample)
{
	return (struct sample_key){
		sample->time * profile->run.tick,
		pair_of(sample->cpu, profile->threads.items[sample->thread].tid) };
}

/* inputs.c */
struct merge_files merge_files_of(struct profile *const *profiles, size_t count);
struct merge *merge_read_inputs(const struct merge_files *files,
				const struct merge_boundary *boundary, struct error *err);
void merge_input_free(struct merge_input *input);
/* As in "file 2 of 8 ('b.tb7')". It lasts as the merge does. */
const char *merge_input_name(const struct merge *merge, const struct merge_input *input);
/* Fails unless @profile is still the collection that @input was read from. */
int merge_input_check(const struct merge *merge, const struct merge_input *input,
		      const struct profile *profile, struct error *err);
void merge_show_progress(struct merge *merge, const char *doing, size_t done);

/* events.c: matches the events, and queues their rows. */
int merge_events(struct merge *merge, struct error *err);

/* notices.c. Each _finish() queues what has built up, and frees it. */
__attribute__((format(printf, 3, 4)))
void merge_notice(struct merge *merge, const char *code, const char *format, ...);
void merge_notices_add(struct merge *merge, const struct merge_source *source);
void merge_notices_finish(struct merge *merge);

/* history.c: pauses, markers and the end. */
void merge_history_add(struct merge *merge, const struct merge_source *source);
void merge_history_finish(struct merge *merge);

/* totals.c: CPUs, totals and counts. It adds a file after its samples. */
void merge_totals_begin(struct merge *merge);
int merge_totals_add(struct merge *merge, const struct merge_source *source, struct error *err);
void merge_totals_finish(struct merge *merge);

/* These copy a file's tables, in this order. @earlier is the segment before, or NULL. */
void merge_tasks(struct merge *merge, struct merge_source *source,
		 const struct merge_source *earlier);
void merge_modules(struct merge *merge, struct merge_source *source);
void merge_code(struct merge *merge, struct merge_source *source);
int merge_samples(struct merge *merge, struct merge_source *source, struct error *err);

void merge_modules_finish(struct merge *merge);
void merge_code_finish(struct merge *merge);
void merge_samples_finish(struct merge *merge);

static inline uint32_t merge_copy_row(struct merge *merge, const struct merge_source *source,
				      enum tb7_table_kind kind, const void *row)
{
	union tb7_cell copy[TB7_MAX_COLUMNS];

	renumber_row(&source->numbers, kind, row, copy);
	return tb7_add(merge->writer, kind, copy);
}

/* Gives the rows of @kind a new number each, which the caller fills in. */
static inline uint32_t *merge_new_numbers(struct merge_source *source, enum tb7_table_kind kind,
					  size_t count)
{
	source->numbers.shared[kind] = xcalloc(count, sizeof(uint32_t));
	return source->numbers.shared[kind];
}

#endif
