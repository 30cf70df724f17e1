/* SPDX-License-Identifier: GPL-2.0 */
/* x86's register numbers and stack conventions. @word is 4 in 32-bit code, and else 8. */
#ifndef SEP_UNWIND_X86_FRAME_H
#define SEP_UNWIND_X86_FRAME_H

#include "unwind/frame.h"

/* So many bytes below the stack pointer may be in use. */
#define X86_RED_ZONE		128
#define X86_MAX_FRAME_SIZE	(16U << 20)
#define X86_PAGE_SIZE		4096

/* The enum sep_register for one of DWARF's numbers, or SEP_NR_REGS. */
static inline unsigned int x86_register_of_dwarf(uint64_t number, unsigned int word)
{
	static const uint8_t i386_registers[] = {
		SEP_REG_AX, SEP_REG_CX, SEP_REG_DX, SEP_REG_BX, SEP_REG_SP, SEP_REG_BP, SEP_REG_SI,
		SEP_REG_DI, SEP_REG_IP
	};

	if (word == 4)
		return number < sizeof(i386_registers) ? i386_registers[number] : SEP_NR_REGS;
	return number < SEP_NR_REGS ? (unsigned int)number : SEP_NR_REGS;
}

static inline bool x86_has_frame_pointer(const struct unwind_frame *frame)
{
	uint64_t bp;

	return frame_register(frame, SEP_REG_BP, &bp) && !(bp % frame->word) &&
	       bp - frame->regs[SEP_REG_SP] < X86_MAX_FRAME_SIZE;
}

#define X86_FRAME_POINTER_RULE(word) {								\
	.kind = RULE_NONE,									\
	.count = 2,										\
	.cfa = { .kind = REGISTER_IN_REGISTER, .base = SEP_REG_BP, .value = 2 * (word) },	\
	.registers = { { .reg = SEP_REG_BP, .kind = REGISTER_AT_OFFSET, .value = -2 * (word) },	\
		       { .reg = SEP_REG_IP, .kind = REGISTER_AT_OFFSET, .value = -(word) } },	\
}

/* Whether @rule has the return address and the caller's BP on top of the frame, in that order. */
static inline bool x86_saves_pointer(const struct unwind_rule *rule, int32_t word)
{
	unsigned int found = 0;

	for (unsigned int i = 0; i < rule->count; i++) {
		const struct register_rule *saved = &rule->registers[i];

		found += saved->kind == REGISTER_AT_OFFSET &&
			 ((saved->reg == SEP_REG_IP && saved->value == -word) ||
			  (saved->reg == SEP_REG_BP && saved->value == -2 * word));
	}
	return found == 2 && rule->cfa.kind == REGISTER_IN_REGISTER;
}

/* Whether @rule leads where the frame pointer does, in any frame. */
static inline bool x86_is_pointer_rule(const struct unwind_rule *rule, unsigned int word)
{
	return x86_saves_pointer(rule, (int32_t)word) && rule->cfa.base == SEP_REG_BP &&
	       rule->cfa.value == 2 * (int32_t)word;
}

/* Whether it does in @frame. */
static inline bool x86_frame_is_at_pointer(const struct unwind_frame *frame,
					   const struct unwind_rule *rule)
{
	uint64_t base, bp;

	return x86_saves_pointer(rule, (int32_t)frame->word) &&
	       frame_register(frame, rule->cfa.base, &base) &&
	       frame_register(frame, SEP_REG_BP, &bp) &&
	       base + (uint64_t)(int64_t)rule->cfa.value == bp + 2 * (uint64_t)frame->word;
}

static inline bool x86_syscall_returned_zero(const struct unwind_frame *frame)
{
	uint64_t result;

	return frame_register(frame, SEP_REG_AX, &result) && !result;
}

/*
 * Leaves 64-bit code that only aligns the stack with one word, which may be the frame pointer, and
 * then calls. The alignment shows whether that word is there yet.
 */
static inline bool x86_step_from_trampoline(const struct unwind_frame *frame,
					    struct unwind_frame *caller)
{
	uint64_t sp = frame->regs[SEP_REG_SP], *regs = caller->regs;

	*caller = *frame;
	if (regs[SEP_REG_BP] == sp && !frame_read(frame, sp, &regs[SEP_REG_BP]))
		return false;
	regs[SEP_REG_SP] = (sp | 8) + 8;
	return frame_read(frame, sp | 8, &regs[SEP_REG_IP]);
}

#endif
