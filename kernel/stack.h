/* SPDX-License-Identifier: GPL-2.0 */
/* Adding call chains, or a copy of the user stack, to a sample. */
#ifndef SEP_STACK_H
#define SEP_STACK_H

#include "collection.h"

/* Where to unwind from, and how much room to leave between the frames and the stack copy. */
struct sep_stack_request {
	struct pt_regs *regs;	/* if NULL, unwind from the caller of @frame's function */
	void *frame;
	bool inexact;		/* @regs mix a precise address with the interrupt's state */
	u32 gap;		/* bytes to leave after the frames */
	u32 gap_offset;		/* result: where the gap starts, from the first frame */
};

/* Whether an unprivileged owner may read the current task's memory. */
bool sep_stack_may_read(const struct cred *owner_cred);

/* Each adds the stack to @sample, and returns the bytes added. Safe in an NMI. */
u32 sep_stack_add(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs);
u32 sep_stack_add_request(struct sep_cpu *cpu, struct sep_sample *sample,
			  struct sep_stack_request *request);
/* For an event without stacks: a script's innermost function, @gap bytes after the sample. */
u32 sep_stack_add_leaf(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs,
		       u32 gap);
/* Later in the same NMI: adds the user stack that they have deferred. Returns all bytes added. */
u32 sep_stack_add_deferred(struct sep_cpu *cpu, struct sep_sample *sample);

#endif
