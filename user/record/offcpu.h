/* SPDX-License-Identifier: GPL-2.0 */
/* Cuts each thread's life into runs and waits, which add up to it whatever records are lost. */
#ifndef SEP_PROFILE_WAITS_H
#define SEP_PROFILE_WAITS_H

#include "profile/batch.h"

struct waits {
	struct batch *batch;
	struct tasks *tasks;
	unsigned int wait_event, run_event;
	bool all_followed;	/* every task that we hear of belongs to the collection */
	uint64_t since;		/* when switches began to be recorded; 0 while they are not */
};

/* A sample of the wait event: its thread leaves @cpu. */
void waits_leave(struct waits *waits, unsigned int cpu, const struct sep_sample *sample);
/* Any other sample, or a RUN record: its thread is on @cpu. */
void waits_see(struct waits *waits, unsigned int cpu, const struct sep_record *record);
void waits_wake(struct waits *waits, const struct sep_task *task);

/* Passes a record on to tasks_change(). */
void waits_change_task(struct waits *waits, unsigned int cpu, const struct sep_task *task);

/* Ends every stretch and life. Setting @since begins them anew. */
void waits_stop(struct waits *waits, uint64_t time);

#endif
