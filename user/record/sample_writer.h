/* SPDX-License-Identifier: GPL-2.0 */
/* Turns sample records into rows. */
#ifndef SEP_RECORD_SAMPLE_WRITER_H
#define SEP_RECORD_SAMPLE_WRITER_H

#include "record/callchain.h"
#include "record/recorder.h"
#include "record/sample_columns.h"

#define SAMPLE_TICK_NS 1000

struct sample_writer {
	struct resolver resolver;
	struct callchain callchain;
	struct rowcache edges, branches;	/* see branch_row() */
	uint32_t nr_edges;
	struct sample_columns buffer;
	uint64_t stack_events;	/* a bit for each event whose samples have a stack */
};

void sample_writer_init(struct sample_writer *samples, struct machine *machine,
			const struct recorder_setup *setup, unsigned int nr_events);
void sample_writer_free(struct sample_writer *samples);

/* @sample is whole, and its @cpu and event are in range. */
void sample_writer_add(struct sample_writer *samples, unsigned int cpu,
		       const struct sep_sample *sample);

/* Only the thread, location and call chain, for a row that goes to sample_columns_add() later. */
void sample_writer_resolve(struct sample_writer *samples, const struct sep_sample *sample,
			   struct tb7_sample *row);

#endif
