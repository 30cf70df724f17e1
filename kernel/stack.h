/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_STACK_H
#define SEP_STACK_H

#include "collection.h"

/* How far a stack can be trusted, and what comes between its frames and its copy. */
struct sep_stack_request {
	struct pt_regs *regs;	/* NULL: the stack is that of @frame's function, from its caller */
	void *frame;
	bool inexact;		/* @regs were put together from two moments */
	u32 gap;		/* bytes to leave after the frames */
	u32 gap_offset;		/* result: from the first frame */
};

/* Whether a collection that is limited to @viewer may see into the current task. */
bool sep_may_read_current(const struct cred *viewer);

/* Each adds the stack to @sample, and returns the bytes that follow its head. Safe in an NMI. */
u32 sep_stack_add(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs);
u32 sep_stack_add_as(struct sep_cpu *cpu, struct sep_sample *sample,
		     struct sep_stack_request *request);
/* Later in the same NMI: makes the copy that either has left out. Returns its bytes. */
u32 sep_stack_add_owed(struct sep_cpu *cpu, struct sep_user_stack *copy);

#endif
