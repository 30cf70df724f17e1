/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the instructions that a runtime has compiled its sampled functions to. */
#ifndef SEP_RECORD_SCRIPT_CODE_H
#define SEP_RECORD_SCRIPT_CODE_H

#include "runtime/script_process.h"

/* It begins as zeroes but for the keeper's writer. */
struct script_code {
	struct code_keeper keeper;
	struct idmap starts, keys;

	ARRAY(struct kept_code) functions;	/* by number in @keys */
};

/* Leaves it empty, and ready for more. */
void script_code_clear(struct script_code *code);

/* Whether @frame is at a sampled instruction of compiled code. */
static inline bool script_code_applies(const struct script_code *code, const struct script_ops *ops,
				       const struct sep_script_frame *frame)
{
	return frame->ip & SEP_FRAME_EXACT && ops->has_code && ops->has_code(frame) &&
	       keeper_is_on(&code->keeper);
}

/* @location is new, and is that of such a @frame. Returns its function's number, from 1. */
uint32_t script_code_place(struct script_code *code, const struct script_process *process,
			   const struct sep_script_frame *frame, uint32_t location);
/* Counts a sample in that function, and copies or writes it if that is due. */
void script_code_sample(struct script_code *code, struct script_process *process,
			const struct sep_script_frame *frame, uint32_t number);

#endif
