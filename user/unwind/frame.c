// SPDX-License-Identifier: GPL-2.0
#include "unwind/frame.h"

#include "unwind/expression.h"

#define RED_ZONE	128
#define ALL_REGISTERS	((1U << SEP_NR_REGS) - 1)

static uint64_t wrap(const struct unwind_frame *frame, uint64_t value)
{
	return frame->word == 4 ? (uint32_t)value : value;
}

void frame_init(struct unwind_frame *frame, const struct sep_user_stack *copy)
{
	frame->copy = copy;
	frame->word = copy->flags & SEP_STACK_32BIT ? 4 : 8;
	frame->known = ALL_REGISTERS;
	for (unsigned int reg = 0; reg < SEP_NR_REGS; reg++)
		frame->regs[reg] = wrap(frame, copy->regs[reg]);
}

/* A table goes on naming a register's slot after the epilogue has popped it. */
static bool read_saved(const struct unwind_frame *frame, unsigned int reg, uint64_t address,
		       uint64_t *value)
{
	if (frame->regs[SEP_REG_SP] - address - 1 < RED_ZONE && reg != SEP_REG_IP)
		return frame_register(frame, reg, value);
	return frame_read(frame, address, value);
}

static inline bool follow(const struct unwind_frame *frame, const struct unwind_rule *rule,
			  const struct recipe *recipe, const uint64_t *cfa, uint64_t *value)
{
	uint64_t offset = (uint64_t)(int64_t)recipe->value;

	switch (recipe->kind) {
	case RECIPE_AT_OFFSET:
		return cfa && read_saved(frame, recipe->reg, wrap(frame, *cfa + offset), value);
	case RECIPE_IN_REGISTER:
		if (!frame_register(frame, recipe->base, value))
			return false;
		*value = wrap(frame, *value + offset);
		return true;
	case RECIPE_IS_OFFSET:
		*value = cfa ? wrap(frame, *cfa + offset) : 0;
		return cfa;
	case RECIPE_SAME:
		return frame_register(frame, recipe->reg, value);
	case RECIPE_AT_EXPRESSION:
		return expression_value(frame, rule->code + offset, recipe->size, cfa, value) &&
		       read_saved(frame, recipe->reg, *value, value);
	case RECIPE_IS_EXPRESSION:
		return expression_value(frame, rule->code + offset, recipe->size, cfa, value);
	default:
		return false;
	}
}

bool frame_apply(const struct unwind_frame *frame, const struct unwind_rule *rule,
		 struct unwind_frame *caller)
{
	const uint32_t needed = 1U << SEP_REG_SP | 1U << SEP_REG_IP;
	uint64_t cfa;

	if (!follow(frame, rule, &rule->cfa, NULL, &cfa))
		return false;
	*caller = *frame;
	caller->regs[SEP_REG_SP] = cfa;
	/* Only a table says what became of the other registers. */
	if (rule->kind != RULE_TABLE)
		caller->known = needed;
	for (unsigned int i = 0; i < rule->count; i++) {
		const struct recipe *recipe = &rule->recipes[i];

		if (follow(frame, rule, recipe, &cfa, &caller->regs[recipe->reg]))
			caller->known |= 1U << recipe->reg;
		else
			caller->known &= ~(1U << recipe->reg);
	}
	return (caller->known & needed) == needed;
}
