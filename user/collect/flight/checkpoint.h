/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flight recorder's file while it runs: both segments as one unfinished collection, appended to
 * at each flush. When a segment is dropped, a replacement without it is built beside the file, a
 * little at a time, and then renamed over it. So each sample is written twice.
 */
#ifndef SEP_COLLECT_FLIGHT_CHECKPOINT_H
#define SEP_COLLECT_FLIGHT_CHECKPOINT_H

#include "collect/flight/recorder.h"
#include "collect/result/file.h"

struct checkpoint {
	struct result_file *file;
	const struct flight *flight;
	const struct pipeline *pipeline;

	struct splice *current;	/* NULL if the file has been damaged, or could not be written */
	uint64_t size, time;	/* the file's, and that of its last flush */
	bool outdated;		/* it has a segment that has been dropped */

	struct splice *replacement;
	bool copying_previous;	/* it is still at the previous segment */
	uint64_t retry_time;
	bool has_warned;	/* the user has been told that it cannot be written */
};

/* None of these can fail: the samples are in memory, and the file catches up when it can. */
void checkpoint_open(struct checkpoint *checkpoint, struct result_file *file,
		     const struct flight *flight, const struct pipeline *pipeline);
/* After each wait, and at once while there is a replacement. */
void checkpoint_poll(struct checkpoint *checkpoint);
/* The flight recorder has begun a new segment. */
void checkpoint_rotate(struct checkpoint *checkpoint);
void checkpoint_close(struct checkpoint *checkpoint);

#endif
