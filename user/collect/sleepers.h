/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives their stacks to the threads that were asleep when the collection began or resumed. They
 * are read from /proc, a few before each drain. The records up to then show which of them have not
 * run, so that what was read is of the wait that they began with.
 */
#ifndef SEP_COLLECT_SLEEPERS_H
#define SEP_COLLECT_SLEEPERS_H

#include "collect/segment.h"
#include "source/task_snapshot.h"

/* All zeroes is empty. */
struct sleepers {
	uint64_t since;			/* the recorder's, when @unread was listed */
	uint64_t next_listing;		/* is not before this time */
	bool is_annotated;		/* the program pauses and resumes by itself */

	ARRAY(uint64_t) unread;		/* pairs of pid and tid, in order */
	ARRAY(unsigned int) cpus;	/* of the next */
	struct record_list samples;	/* that have been read, and wait for the drain */
	struct sleeper_process *process;	/* the last one that was read */
};

/* When there are next threads to read, or NEVER. */
uint64_t sleepers_due(const struct sleepers *sleepers, const struct segment *segment);
/* Reads the next few. The process @launcher is left out. */
void sleepers_read(struct sleepers *sleepers, const struct segment *segment, uint32_t launcher);
/* Records them, once the source has been drained up to @until. */
void sleepers_record(struct sleepers *sleepers, const struct segment *segment, uint64_t until);
void sleepers_free(struct sleepers *sleepers);

#endif
