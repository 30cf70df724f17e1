/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Divides each thread's lifetime into on-CPU and off-CPU intervals. Each begins where the last
 * ended, so they add up to the lifetime even if records are lost.
 */
#ifndef SEP_RECORD_OFFCPU_H
#define SEP_RECORD_OFFCPU_H

#include "record/sleeper_stack.h"

struct offcpu {
	struct sample_writer *samples;
	struct machine *machine;
	unsigned int wait_event, run_event;
	bool all_followed;	/* every task that has records belongs to the collection */
	bool keeps_switches;	/* for machine_replay() */
	bool sees_pauses;	/* records still come in a pause, so threads keep their states */
	uint64_t since;		/* when switches began to be recorded; 0 while they are not */
	struct named_kernel kernel;
};

/* A sample of the wait event: its thread leaves @cpu. */
void offcpu_leave(struct offcpu *offcpu, unsigned int cpu, const struct sep_sample *sample);
/* Any other sample, or a RUN record: its thread is on @cpu. */
void offcpu_see(struct offcpu *offcpu, unsigned int cpu, const struct sep_record *record);
/* @record's thread is in that row of ITT tasks from now on. If it is running, its interval ends. */
void offcpu_enter_task(struct offcpu *offcpu, const struct sep_record *record, uint32_t task);
void offcpu_wake(struct offcpu *offcpu, const struct sep_task *task);

/* That thread, if it has not been on a CPU since @since and its wait has no stack; or NULL. */
struct thread *offcpu_sleeper(struct offcpu *offcpu, uint32_t pid, uint32_t tid);
/* Gives such a thread's wait the stack of @sample. */
void offcpu_add_sleeper(struct offcpu *offcpu, unsigned int cpu, struct sep_sample *sample);

/* Passes a record on to machine_change(). */
void offcpu_change_task(struct offcpu *offcpu, unsigned int cpu, const struct sep_task *task);

/* Ends every thread's interval and lifetime, at a pause or the end. Setting @since resumes. */
void offcpu_stop(struct offcpu *offcpu, uint64_t time);

#endif
