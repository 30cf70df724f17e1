/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Carries the living tasks, their mappings and their off-CPU intervals from one machine over to
 * the next, as made-up records. A snapshot from the source would not do: it is of a later time,
 * and lacks what an unprivileged user cannot read in /proc.
 */
#ifndef SEP_MACHINE_REPLAY_H
#define SEP_MACHINE_REPLAY_H

#include "machine/threads.h"

struct replay {
	const struct machine *old;
	struct machine *next;	/* empty at first */
	uint64_t time;		/* of the records */
	/* Applies a record to @next. */
	void (*sink)(void *data, unsigned int cpu, const struct sep_record *record);
	void *data;
};

void machine_replay(const struct replay *replay);

/* The is_same() of struct merge_boundary, for a @machine that machine_replay() has filled. */
bool machine_is_same_task(const void *machine, uint32_t pid, uint32_t tid, uint64_t before,
			  uint64_t after);

#endif
