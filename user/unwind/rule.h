/* SPDX-License-Identifier: GPL-2.0 */
/* How to get from the registers at one address to those of the caller. */
#ifndef SEP_UNWIND_RULE_H
#define SEP_UNWIND_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/sepdrv.h"

/* Where a caller's register is. The CFA is the stack pointer before the call. */
enum recipe_kind {
	RECIPE_SAME,
	RECIPE_UNDEFINED,
	RECIPE_AT_OFFSET,	/* in memory, at the CFA plus @value */
	RECIPE_IS_OFFSET,
	RECIPE_IN_REGISTER,	/* the register @base plus @value */
	RECIPE_AT_EXPRESSION,	/* @size bytes of the rule's code, from @value on */
	RECIPE_IS_EXPRESSION,
};

struct recipe {
	uint8_t reg, kind, base, size;
	int32_t value;
};

enum rule_kind {
	RULE_NONE,		/* there is only the frame pointer to go by */
	RULE_TABLE,
	RULE_INFERRED,		/* from the instructions, for code that no table covers */
	RULE_OUTERMOST,
	RULE_UNREADABLE,
};

#define RULE_SIGNAL	(1U << 0)	/* its "caller" was interrupted, and made no call */
#define RULE_ENTRY	(1U << 1)	/* in the function at the file's entry point */
#define RULE_NO_CALL	(1U << 2)	/* no call returns here */
#define RULE_SYSCALL	(1U << 3)	/* a system call returns here */
#define RULE_PYTHON	(1U << 4)	/* in CPython's evaluator, which its trampolines call */
#define RULE_INDIRECT	(1U << 5)	/* a call through a pointer returns here */
#define RULE_RESUMES	(1U << 6)	/* V8 returns to this function's start */
#define RULE_FROM_TABLE	(1U << 7)	/* a call of a function that has a table returns here */

struct unwind_rule {
	uint8_t kind, flags;
	uint8_t count;			/* of @recipes; the other registers stay the same */
	uint8_t code_size;
	struct recipe cfa;
	struct recipe recipes[SEP_NR_REGS];
	uint8_t code[128];
};

/* The enum sep_register for one of DWARF's numbers, or SEP_NR_REGS. */
static inline unsigned int register_of_dwarf(uint64_t number, unsigned int word)
{
	static const uint8_t narrow[] = {
		SEP_REG_AX, SEP_REG_CX, SEP_REG_DX, SEP_REG_BX, SEP_REG_SP, SEP_REG_BP, SEP_REG_SI,
		SEP_REG_DI, SEP_REG_IP
	};

	if (word == 4)
		return number < sizeof(narrow) ? narrow[number] : SEP_NR_REGS;
	return number < SEP_NR_REGS ? (unsigned int)number : SEP_NR_REGS;
}

#endif
