/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What sep -top has in place of a file: it takes a recorder's rows, and counts the samples at
 * each location. It only grows, so it is replaced, with its recorder, when it is full.
 */
#ifndef SEP_COLLECT_TOP_HISTOGRAM_H
#define SEP_COLLECT_TOP_HISTOGRAM_H

#include "profile/profile.h"
#include "tb7/writer.h"

struct top_location {
	uint64_t offset;
	uint64_t samples;
	uint32_t module;
	uint32_t row;
};

struct top_histogram {
	/*
	 * Has the events, modules and notices, and is the cache of symbols. Its locations are
	 * only those at hand, so that the cost of a table does not grow with the run.
	 */
	struct profile *profile;

	ARRAY(uint32_t) looked_up;	/* by module: every location below this row is done */
	ARRAY(struct top_location) locations;	/* by row, with the running interval's samples */
	ARRAY(uint32_t) scripts;	/* by frame: its innermost script location, or 0 */
	size_t nr_binaries;
	bool native;
	uint64_t idle;

	/* The interval that ended last: */
	struct {
		ARRAY(struct top_location) hits;
		uint64_t samples, idle;
		uint32_t nr_locations;
	} ended;
};

/* Sets @sink, for the recorder that is to fill it. */
struct top_histogram *top_histogram_new(struct tb7_sink *sink, bool native);
void top_histogram_free(struct top_histogram *histogram);
bool top_histogram_is_full(const struct top_histogram *histogram);

/* Moves the counts to @ended. */
void top_histogram_end_interval(struct top_histogram *histogram);
/* Makes hit N the profile's location N + 1, and gives each its function. */
void top_histogram_group(struct top_histogram *histogram);

#endif
