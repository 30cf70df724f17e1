/* SPDX-License-Identifier: GPL-2.0 */
/* Turns sample records into rows, a chunk's worth at a time. */
#ifndef SEP_PROFILE_BATCH_H
#define SEP_PROFILE_BATCH_H

#include "profile/callers.h"
#include "profile/parts.h"

#define BATCH_TICK_NS 1000

struct batch {
	struct tb7_writer *writer;
	struct locator locator;
	struct callers callers;
	struct parts parts;

	bool has_stacks;
	unsigned int nr_events;
	size_t nr_lanes;	/* a lane is one event on one CPU */
	uint32_t *lanes;
	struct tb7_sample *samples, *sorted;
	size_t count;
};

void batch_init(struct batch *batch, struct tb7_writer *writer, struct tasks *tasks,
		unsigned int nr_events);
void batch_free(struct batch *batch);

/* @sample is whole, and its @cpu and event are in range. */
void batch_add(struct batch *batch, unsigned int cpu, const struct sep_sample *sample);

/* The same in two steps: the thread, place and stack now, and the finished row later. */
void batch_locate(struct batch *batch, const struct sep_sample *sample, struct tb7_sample *row);
void batch_add_row(struct batch *batch, const struct tb7_sample *row);

/* Writes the writer's queued rows and the samples. */
void batch_write(struct batch *batch);

#endif
