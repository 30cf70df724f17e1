/* SPDX-License-Identifier: GPL-2.0 */
/* Turns sample records into rows. */
#ifndef SEP_PROFILE_BATCH_H
#define SEP_PROFILE_BATCH_H

#include "profile/callers.h"
#include "profile/lanes.h"
#include "profile/parts.h"
#include "profile/recorder.h"

#define BATCH_TICK_NS 1000

struct batch {
	struct locator locator;
	struct callers callers;
	struct parts parts;
	struct lanes lanes;
	bool has_stacks;
};

void batch_init(struct batch *batch, struct tb7_writer *writer, struct tasks *tasks,
		unsigned int nr_events);
void batch_free(struct batch *batch);

/* @sample is whole, and its @cpu and event are in range. */
void batch_add(struct batch *batch, unsigned int cpu, const struct sep_sample *sample);
/* Likewise for the streak's first. It goes on while the events have their bits in @events. */
size_t batch_add_streak(struct batch *batch, unsigned int cpu, const struct streak *streak,
			uint32_t events);

/* Only the thread, place and stack, for a row that goes to lanes_add() later. */
void batch_locate(struct batch *batch, const struct sep_sample *sample, struct tb7_sample *row);

#endif
