/* SPDX-License-Identifier: GPL-2.0 */
/* Turns sample records into rows. */
#ifndef SEP_RECORD_SAMPLE_WRITER_H
#define SEP_RECORD_SAMPLE_WRITER_H

#include "record/callchain.h"
#include "record/recorder.h"
#include "record/sample_columns.h"

#define SAMPLE_TICK_NS 1000
#define MOST_HELD 8

/*
 * The lookups of a stack's frame and location are likely to miss the CPU's caches. So they wait for
 * the next sample, and the CPU fetches what they need meanwhile. A sample without a stack is less
 * work, and waits for several.
 */
struct held_sample {
	struct tb7_sample row;
	bool has_stack;		/* the frame is yet to be looked up */
	uint32_t module;	/* unless this is 0, so is the location of @offset in it */
	uint64_t offset;
};

struct sample_writer {
	struct resolver resolver;
	struct callchain callchain;
	struct rowcache edges, branches;	/* see branch_row() */
	uint32_t nr_edges;
	struct sample_columns buffer;
	struct held_sample held[MOST_HELD];	/* a ring, in which only the newest has a stack */
	unsigned int oldest, nr_held;
	uint32_t task;		/* the row of ITT tasks for the sample that is being added */
	bool has_stacks[TB7_MAX_EVENTS];	/* by event */
};

void sample_writer_init(struct sample_writer *samples, struct machine *machine,
			const struct recorder_setup *setup, unsigned int nr_events);
void sample_writer_free(struct sample_writer *samples);

/* @sample is whole, and its @cpu and event are in range. */
void sample_writer_add(struct sample_writer *samples, unsigned int cpu,
		       const struct sep_sample *sample);

void sample_writer_add_weighted(struct sample_writer *samples, unsigned int cpu,
				const struct sep_sample *sample, uint64_t period);

/* Puts the samples that are still held into the buffer. */
void sample_writer_settle(struct sample_writer *samples);

/* Only the thread, location and call chain, for a row that goes to sample_columns_add() later. */
void sample_writer_resolve(struct sample_writer *samples, const struct sep_sample *sample,
			   struct tb7_sample *row);

#endif
