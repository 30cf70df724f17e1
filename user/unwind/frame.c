// SPDX-License-Identifier: GPL-2.0
#include "unwind/frame.h"

#include <dwarf.h>

#include "base/bytes.h"
#include "unwind/x86_frame.h"

#define MAX_DEPTH	16
#define ALL_REGISTERS	((1U << SEP_NR_REGS) - 1)

static uint64_t wrap(const struct unwind_frame *frame, uint64_t value)
{
	return frame->word == 4 ? (uint32_t)value : value;
}

/* Of DWARF expressions, as far as unwind tables use them. It has no jumps, and so always ends. */
struct evaluator {
	const struct unwind_frame *frame;
	struct bytes cursor;
	uint64_t stack[MAX_DEPTH];
	unsigned int depth;
};

static void push(struct evaluator *evaluator, uint64_t value)
{
	value = sign_extend(value, 8 * evaluator->frame->word);
	if (evaluator->depth == MAX_DEPTH)
		bytes_fail(&evaluator->cursor);
	else
		evaluator->stack[evaluator->depth++] = value;
}

static uint64_t pop(struct evaluator *evaluator)
{
	if (evaluator->depth)
		return evaluator->stack[--evaluator->depth];
	bytes_fail(&evaluator->cursor);
	return 0;
}

static uint64_t combine(struct evaluator *evaluator, uint8_t opcode)
{
	uint64_t b = pop(evaluator), a = pop(evaluator);

	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		bytes_fail(&evaluator->cursor);
		return 0;
	}
}

static uint64_t register_plus(struct evaluator *evaluator, uint64_t number)
{
	const struct unwind_frame *frame = evaluator->frame;
	uint64_t value = 0;

	if (!frame_register(frame, x86_register_of_dwarf(number, frame->word), &value))
		bytes_fail(&evaluator->cursor);
	return value + bytes_leb(&evaluator->cursor, true);
}

static void operate(struct evaluator *evaluator, uint8_t opcode)
{
	struct bytes *cursor = &evaluator->cursor;
	uint64_t value = 0;
	unsigned int size;

	switch (opcode) {
	case DW_OP_nop:
		return;
	case DW_OP_drop:
		pop(evaluator);
		return;
	case DW_OP_dup:
		value = pop(evaluator);
		push(evaluator, value);
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		value = opcode - DW_OP_lit0;
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		size = 1U << (opcode - DW_OP_const1u) / 2;
		value = opcode & 1 ? bytes_signed(cursor, size) : bytes_number(cursor, size);
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		value = bytes_leb(cursor, opcode == DW_OP_consts);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		value = register_plus(evaluator, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		value = register_plus(evaluator, bytes_leb(cursor, false));
		break;
	case DW_OP_plus_uconst:
		value = bytes_leb(cursor, false);
		value += pop(evaluator);
		break;
	case DW_OP_deref:
		if (!frame_read(evaluator->frame, wrap(evaluator->frame, pop(evaluator)), &value))
			bytes_fail(cursor);
		break;
	default:
		value = combine(evaluator, opcode);
	}
	push(evaluator, value);
}

bool frame_evaluate(const struct unwind_frame *frame, const uint8_t *code, size_t size,
		    const uint64_t *cfa, uint64_t *value)
{
	struct evaluator evaluator = { .frame = frame, .cursor = { code, size } };

	if (cfa)
		push(&evaluator, *cfa);
	while (evaluator.cursor.left)
		operate(&evaluator, bytes_number(&evaluator.cursor, 1));
	*value = wrap(frame, pop(&evaluator));
	return evaluator.cursor.at;
}

static bool is_in_bounds(const struct unwind_rule *rule, const struct register_rule *saved)
{
	return saved->reg < SEP_NR_REGS && saved->base <= SEP_NR_REGS &&
	       (!is_expression(saved) ||
		(saved->value >= 0 && (size_t)saved->value + saved->size <= sizeof(rule->code)));
}

bool rule_is_valid(const struct unwind_rule *rule)
{
	bool valid = rule->count <= SEP_NR_REGS && is_in_bounds(rule, &rule->cfa);

	for (unsigned int i = 0; valid && i < rule->count; i++)
		valid = is_in_bounds(rule, &rule->registers[i]);
	return valid;
}

void frame_init(struct unwind_frame *frame, const struct sep_user_stack *copy)
{
	frame->copy = copy;
	frame->word = copy->flags & SEP_STACK_32BIT ? 4 : 8;
	frame->known = ALL_REGISTERS;
	for (unsigned int reg = 0; reg < SEP_NR_REGS; reg++)
		frame->regs[reg] = wrap(frame, copy->regs[reg]);
}

/* A table still gives a register's slot after the epilogue has popped it into the register. */
static bool read_saved(const struct unwind_frame *frame, unsigned int reg, uint64_t address,
		       uint64_t *value)
{
	if (frame->regs[SEP_REG_SP] - address - 1 < X86_RED_ZONE && reg != SEP_REG_IP)
		return frame_register(frame, reg, value);
	return frame_read(frame, address, value);
}

static inline bool follow(const struct unwind_frame *frame, const struct unwind_rule *rule,
			  const struct register_rule *saved, const uint64_t *cfa, uint64_t *value)
{
	uint64_t offset = (uint64_t)(int64_t)saved->value;

	switch (saved->kind) {
	case REGISTER_AT_OFFSET:
		return cfa && read_saved(frame, saved->reg, wrap(frame, *cfa + offset), value);
	case REGISTER_IN_REGISTER:
		if (!frame_register(frame, saved->base, value))
			return false;
		*value = wrap(frame, *value + offset);
		return true;
	case REGISTER_IS_OFFSET:
		*value = cfa ? wrap(frame, *cfa + offset) : 0;
		return cfa;
	case REGISTER_SAME:
		return frame_register(frame, saved->reg, value);
	case REGISTER_AT_EXPRESSION:
		return frame_evaluate(frame, rule->code + offset, saved->size, cfa, value) &&
		       read_saved(frame, saved->reg, *value, value);
	case REGISTER_IS_EXPRESSION:
		return frame_evaluate(frame, rule->code + offset, saved->size, cfa, value);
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
		const struct register_rule *saved = &rule->registers[i];

		if (follow(frame, rule, saved, &cfa, &caller->regs[saved->reg]))
			caller->known |= 1U << saved->reg;
		else
			caller->known &= ~(1U << saved->reg);
	}
	return (caller->known & needed) == needed;
}
