/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that carry out a merge share. */
#ifndef SEP_MERGE_INTERNAL_H
#define SEP_MERGE_INTERNAL_H

#include "base/varargs.h"
#include "merge/merge.h"
#include "merge/renumber.h"
#include "tb7/writer.h"

#define MERGE_TICK_NS 1000

/* When a task was sampled: all zeroes if never. */
struct span {
	uint64_t first, last;
};

struct merge_input {
	struct profile *profile;
	uint64_t shift;				/* to add to its times */
	uint8_t events[TB7_MAX_EVENTS];		/* its events' numbers in the output */
	uint64_t samples[TB7_MAX_EVENTS];	/* by its own event, without idle ones */
	uint64_t amounts[TB7_MAX_EVENTS];	/* of those: see sample_amount() */
	struct span *process_spans, *thread_spans;	/* threads are by their first row */
	struct renumbering numbers;
};

struct merge {
	struct merge_input *inputs;
	size_t count;
	const struct merge_boundary *boundary;	/* if they are segments of one collection */
	uint64_t from;
	struct tb7_writer *writer;

	struct tb7_run run;
	struct tb7_end end;

	ARRAY(struct tb7_event) events;
	struct idmap texts;	/* source texts, by address: a profile keeps each only once */
	bool rescaled;		/* some event's periods differ */
};

#define for_each_input(input, merge) \
	for (struct merge_input *input = (merge)->inputs; \
	     (input) < (merge)->inputs + (merge)->count; (input)++)

__attribute__((format(printf, 3, 4)))
static inline void merge_notice(struct merge *merge, const char *code, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	tb7_add(merge->writer, TB7_NOTICES, &(struct tb7_notice){ code, text });
}

/* Matches the events, and queues their rows. This also checks every sample. */
int merge_events(struct merge *merge, struct error *err);
/* Processes, threads, code, and all that refers to them. */
void merge_tables(struct merge *merge);
/* CPUs, totals and counts. It may set a flag of merge->end. */
int merge_totals(struct merge *merge, struct error *err);
int merge_samples(struct merge *merge, struct error *err);

#endif
