/* SPDX-License-Identifier: GPL-2.0 */
/* What an instruction does to a frame, in brief, so that most are decoded only once. */
#ifndef SEP_UNWIND_X86_EFFECT_H
#define SEP_UNWIND_X86_EFFECT_H

#include "unwind/x86_decode.h"

#define X86_CACHED_EFFECTS 16384

enum x86_effect_kind {
	EFFECT_INVALID,
	EFFECT_NONE,
	EFFECT_PADDING,
	EFFECT_SYSCALL,
	EFFECT_TRAP,
	EFFECT_RETURN,
	EFFECT_CALL,
	EFFECT_BRANCH,		/* on a condition */
	EFFECT_JUMP,
	/* The others can be followed only with the whole instruction. */
	EFFECT_INDIRECT_JUMP,
	EFFECT_FRAME,		/* it changes SP or BP, or stores BP */
	EFFECT_SWITCH,		/* it loads SP */
};

struct x86_effect {
	uint64_t address;
	int32_t distance;	/* of a branch or jump, from its end */
	uint8_t kind, length;
};

/*
 * The effect of the instruction at @address, which counts as decoded. @instruction is filled if it
 * is not NULL, and the effect is one that needs it.
 */
struct x86_effect x86_effect_at(struct x86_code *code, uint64_t address,
				struct x86_instruction *instruction);

#endif
