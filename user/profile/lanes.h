/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds a chunk's worth of samples, and writes them grouped by lane: one event on one
 * CPU. There the thread seldom changes and time goes in even steps, which costs few bits.
 */
#ifndef SEP_PROFILE_LANES_H
#define SEP_PROFILE_LANES_H

#include "tb7/writer.h"

struct lanes {
	struct tb7_writer *writer;
	size_t nr_events, nr_lanes;
	uint32_t *sizes;			/* by lane */

	size_t count;
	uint32_t *lane_of;			/* by sample, in the order in which they came */
	uint64_t *columns[TB7_SAMPLE_COLUMNS];	/* likewise. Most never need any memory */
	bool used[TB7_SAMPLE_COLUMNS];		/* by lanes_add(); the others hold zeroes */
	uint64_t *spare;
};

void lanes_init(struct lanes *lanes, struct tb7_writer *writer, unsigned int nr_events);
void lanes_free(struct lanes *lanes);

/* Writes the writer's queued rows and the samples. */
void lanes_write(struct lanes *lanes);

/* For a @row that has only a CPU, an event, a thread, a time and a location. */
static inline void lanes_add_plain(struct lanes *lanes, const struct tb7_sample *row)
{
	size_t lane = row->cpu * lanes->nr_events + row->event, at = lanes->count++;

	lanes->columns[TB7_SAMPLE_COLUMN(thread)][at] = row->thread;
	lanes->columns[TB7_SAMPLE_COLUMN(time)][at] = row->time;
	lanes->columns[TB7_SAMPLE_COLUMN(location)][at] = row->location;
	lanes->lane_of[at] = (uint32_t)lane;
	if (!lanes->sizes[lane]++ && lane >= lanes->nr_lanes)
		lanes->nr_lanes = lane + 1;
	if (at == TB7_MAX_ROWS - 1)
		lanes_write(lanes);
}

void lanes_add(struct lanes *lanes, const struct tb7_sample *row);

#endif
