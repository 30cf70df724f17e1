/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes one user stack of a sample's struct sep_scripts: it fills the walker's gaps from the copy,
 * names the runtimes' frames, and puts those from the heap in their places among the native ones.
 */
#ifndef SEP_RECORD_SCRIPT_STACK_H
#define SEP_RECORD_SCRIPT_STACK_H

#include "record/rule_upload.h"
#include "record/script_rows.h"
#include "runtime/scripts.h"

/* The parts of a sample that are about its user stack. Each is whole, or NULL. */
struct stack_parts {
	const struct sep_miss *miss;
	const struct sep_user_stack *copy;
	const struct sep_scripts *scripts;
};

struct script_frame {
	uint32_t location, flags;	/* as in a struct tb7_frame */
	struct user_frame native;	/* without a @location */
};

struct script_stack {
	struct rule_uploader *uploader;
	struct scripts *scripts;
	struct script_rows rows;

	/* Of the sample at hand, each from the innermost. */
	ARRAY(struct stack_frame) on_stack;
	ARRAY(struct sep_script_frame) on_heap;
	ARRAY(struct native_frame) natives;
	ARRAY(struct script_frame) frames;	/* the result, from the task's own address on */
};

/* @scripts may be NULL. */
void script_stack_init(struct script_stack *stack, struct rule_uploader *uploader,
		       struct scripts *scripts);
void script_stack_free(struct script_stack *stack);

/* Sets @stack->frames, and returns the flags that they give the sample's row. */
uint64_t script_stack_make(struct script_stack *stack, struct process *process,
			   const struct sep_sample *sample, struct stack_parts parts);

#endif
