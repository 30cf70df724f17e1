/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that carry out a merge share. */
#ifndef SEP_PROFILE_MERGING_H
#define SEP_PROFILE_MERGING_H

#include "profile/merge.h"
#include "tb7/writer.h"

#define MERGE_TICK_NS 1000

/* When a task was sampled: all zeroes if never. */
struct span {
	uint64_t first, last;
};

struct merge_input {
	struct profile *profile;
	uint64_t shift;				/* to add to its times */
	uint8_t events[TB7_MAX_EVENTS];		/* the merged file's, by its own */
	uint64_t samples[TB7_MAX_EVENTS];	/* that are not idle, by its own event */
	struct span *process_spans, *thread_spans;	/* the latter by first row */

	/* A row's new number: from these arrays, or after so many rows of earlier inputs. */
	uint32_t *processes, *threads;
	uint32_t before[TB7_NR_TABLES];
};

struct merge {
	struct merge_input *inputs;
	size_t count;
	const struct merge_joint *joint;	/* if they are segments of one collection */
	uint64_t from;
	struct tb7_writer *writer;

	struct tb7_run run;
	struct tb7_end end;

	ARRAY(struct tb7_event) events;
	bool rescaled;		/* some event's periods differ */
};

#define for_each_input(input, merge) \
	for (struct merge_input *input = (merge)->inputs; \
	     (input) < (merge)->inputs + (merge)->count; (input)++)

static inline uint64_t merge_row(const struct merge_input *input, enum tb7_table_kind kind,
				 uint64_t row)
{
	return row ? row + input->before[kind] : 0;
}

__attribute__((format(printf, 3, 4)))
void merge_notice(struct merge *merge, const char *code, const char *format, ...);

/* Matches the events, and queues their rows. This also checks every sample. */
int merge_events(struct merge *merge, struct error *err);
/* Processes, threads, code, and all that refers to them. */
void merge_facts(struct merge *merge);
/* CPUs, totals and counts. It may set a flag of merge->end. */
int merge_totals(struct merge *merge, struct error *err);
int merge_samples(struct merge *merge, struct error *err);

#endif
