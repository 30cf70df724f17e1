/* SPDX-License-Identifier: GPL-2.0 */
/* How a loop's integers and addresses change from one iteration to the next. */
#ifndef SEP_LOOPS_INDUCTION_H
#define SEP_LOOPS_INDUCTION_H

#include "loops/nest.h"

/* What is made of two values has the later kind. */
enum value_kind {
	VALUE_LINEAR,	/* it grows by its stride, which may be 0 */
	VALUE_STRIDED,	/* by an amount that is fixed, but not in the code */
	VALUE_UNKNOWN,	/* it may be either, as a counter that is kept in memory is */
	VALUE_COMPUTED,
	VALUE_LOADED,	/* it depends on the data */
};

/*
 * The sum of three parts. The first two are sums of unknowns, each of which is given a random
 * number: so equal sums are equal numbers.
 */
struct value {
	uint64_t varying;	/* of the registers that it sets, as an iteration finds them */
	uint64_t fixed;
	uint64_t constant;
	uint64_t stride;	/* modulo 2^64 */
	enum value_kind kind;
};

/* One for each instruction of loop_list_insns(). */
struct step {
	const struct insn *insn;
	struct value address;	/* of its operand in memory */
};

struct induction {
	uint64_t written;	/* the registers that the loop sets */
	uint64_t counters;	/* those of them that are linear or strided */
	bool has_data_exit;	/* an exit does not depend on counters alone */

	ARRAY(struct step) steps;
};

/* free(induction->steps.items) ends it. */
void induction_find(struct induction *induction, const struct nest *nest, uint32_t loop);

static inline uint64_t magnitude_of(uint64_t stride)
{
	return stride >> 63 ? -stride : stride;
}

static inline bool value_is_fixed(const struct value *value)
{
	return value->kind == VALUE_LINEAR && !value->varying && !value->stride;
}

static inline bool step_is_on_stack(const struct step *step)
{
	uint8_t base = step->insn->place.regs[0];

	return step->insn->memory_bits && value_is_fixed(&step->address) &&
	       (base == REG_STACK || (base == REG_FRAME && step->insn->place.constant < 0));
}

/* Whether it reads or writes another place in each iteration. */
static inline bool step_moves(const struct step *step)
{
	return step->insn->memory_bits && !value_is_fixed(&step->address);
}

#endif
