/* SPDX-License-Identifier: GPL-2.0 */
/* How to get from the registers at one address to those of the caller. */
#ifndef SEP_UNWIND_RULE_H
#define SEP_UNWIND_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/sepdrv.h"

/* Where a caller's register is. The CFA is the stack pointer before the call. */
enum register_rule_kind {
	REGISTER_SAME,
	REGISTER_UNDEFINED,
	REGISTER_AT_OFFSET,	/* in memory, at the CFA plus @value */
	REGISTER_IS_OFFSET,
	REGISTER_IN_REGISTER,	/* the register @base plus @value */
	REGISTER_AT_EXPRESSION,	/* @size bytes of the rule's code, from @value on */
	REGISTER_IS_EXPRESSION,
};

struct register_rule {
	uint8_t reg, kind, base, size;
	int32_t value;
};

static inline bool is_expression(const struct register_rule *rule)
{
	return rule->kind == REGISTER_AT_EXPRESSION || rule->kind == REGISTER_IS_EXPRESSION;
}

enum rule_kind {
	RULE_NONE,		/* there is only the frame pointer to go by */
	RULE_TABLE,
	RULE_INFERRED,		/* from the instructions, for code that no table covers */
	RULE_OUTERMOST,
	RULE_UNREADABLE,	/* the stack is cut here */
	RULE_NO_FILE,		/* like RULE_NONE, and no return to this code can be checked */
};

#define RULE_SIGNAL	(1U << 0)	/* its "caller" was interrupted, and made no call */
#define RULE_ENTRY	(1U << 1)	/* in the function at the file's entry point */
#define RULE_NO_CALL	(1U << 2)	/* no call returns here */
#define RULE_SYSCALL	(1U << 3)	/* a system call returns here */
#define RULE_INDIRECT	(1U << 4)	/* a call through a pointer returns here */
#define RULE_RESUMES	(1U << 5)	/* V8 returns to this function's start */
#define RULE_FROM_TABLE	(1U << 6)	/* ASK_GUESSED: a function with a table returns here */
#define RULE_SWITCHES	(1U << 7)	/* its caller may be on another stack, above or below */
#define RULE_FRAMED	(1U << 8)	/* at its calls BP points at the saved BP, as in Go */

struct unwind_rule {
	uint16_t kind, flags;
	uint16_t count;			/* of @registers; the other registers stay the same */
	uint16_t runtime;		/* in a runtime's evaluator, the index of its row plus 1 */
	struct register_rule cfa;
	struct register_rule registers[SEP_NR_REGS];
	uint8_t code[128];
};

/* Makes @rule one of @kind that has no registers. What its flags say of the code stays. */
static inline void rule_reset(struct unwind_rule *rule, enum rule_kind kind)
{
	*rule = (struct unwind_rule){ .kind = kind, .flags = rule->flags };
}

enum rule_question {
	ASK_EXACT,	/* the CPU was at the offset */
	ASK_RETURN,	/* the byte after it is a return address */
	ASK_GUESSED,	/* likewise, but only a frame pointer says so */
	ASK_FIRST,	/* RULE_OUTERMOST also if it calls main() or a thread's function */
	ASK_CODE,	/* the table's rule has failed: the frame goes on at this very offset */
	ASK_HEIGHT,	/* BP is not known: see below */
	NR_QUESTIONS
};

/*
 * Where the table goes by BP, ASK_HEIGHT gives a RULE_INFERRED with the least that the CFA can be,
 * from SP. It has RULE_FRAMED if the CFA is just that. Any answer has distances from the offset in
 * these @registers: to its function's start, and to the target of a direct call that ends with it.
 */
enum { HEIGHT_START, HEIGHT_CALLEE };

#define RULE_BLOCK_SIZE		8192
#define RULE_BLOCK_RULES	0x7f
#define RULE_BLOCK_CALL		0x80	/* in a number: a call instruction ends with this byte */

/* The rules for an aligned block of a file, but for those of special code. */
struct rule_block {
	uint8_t numbers[RULE_BLOCK_SIZE];	/* for each byte, 1 + an index of @rules, or 0 */
	struct unwind_rule rules[RULE_BLOCK_RULES];
};

/* The number of the rule that answers @question, or 0 if it has to be derived by itself. */
static inline unsigned int rule_block_number(const uint8_t *numbers, uint64_t offset,
					     enum rule_question question)
{
	unsigned int number = numbers[offset % RULE_BLOCK_SIZE];

	if (question == ASK_GUESSED || question == ASK_CODE || question == ASK_HEIGHT ||
	    (question == ASK_RETURN && !(number & RULE_BLOCK_CALL)))
		return 0;
	return number & ~RULE_BLOCK_CALL;
}

/* Whether frame_apply() can follow @rule without reaching outside it or the frame. */
bool rule_is_valid(const struct unwind_rule *rule);

#endif
