// SPDX-License-Identifier: GPL-2.0
/* There are no jumps here, so an expression takes no longer than it is. */
#include "unwind/expression.h"

#include <dwarf.h>

#include "unwind/cursor.h"

#define MAX_DEPTH 16

struct evaluator {
	const struct unwind_frame *frame;
	struct cursor cursor;
	uint64_t stack[MAX_DEPTH];
	unsigned int depth;
};

static void push(struct evaluator *evaluator, uint64_t value)
{
	value = sign_extend(value, 8 * evaluator->frame->word);
	if (evaluator->depth == MAX_DEPTH)
		evaluator->cursor.failed = true;
	else
		evaluator->stack[evaluator->depth++] = value;
}

static uint64_t pop(struct evaluator *evaluator)
{
	if (evaluator->depth)
		return evaluator->stack[--evaluator->depth];
	evaluator->cursor.failed = true;
	return 0;
}

static uint64_t pop_address(struct evaluator *evaluator)
{
	return evaluator->frame->word == 4 ? (uint32_t)pop(evaluator) : pop(evaluator);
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
		evaluator->cursor.failed = true;
		return 0;
	}
}

static uint64_t register_plus(struct evaluator *evaluator, uint64_t number)
{
	const struct unwind_frame *frame = evaluator->frame;
	uint64_t value = 0;

	if (!frame_register(frame, register_of_dwarf(number, frame->word), &value))
		evaluator->cursor.failed = true;
	return value + cursor_sleb(&evaluator->cursor);
}

static void operate(struct evaluator *evaluator, uint8_t opcode)
{
	struct cursor *cursor = &evaluator->cursor;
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
		value = opcode & 1 ? cursor_signed(cursor, size) : cursor_unsigned(cursor, size);
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		value = cursor_leb(cursor, opcode == DW_OP_consts);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		value = register_plus(evaluator, opcode - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		value = register_plus(evaluator, cursor_uleb(cursor));
		break;
	case DW_OP_plus_uconst:
		value = cursor_uleb(cursor);
		value += pop(evaluator);
		break;
	case DW_OP_deref:
		if (!frame_read(evaluator->frame, pop_address(evaluator), &value))
			cursor->failed = true;
		break;
	default:
		value = combine(evaluator, opcode);
	}
	push(evaluator, value);
}

bool expression_value(const struct unwind_frame *frame, const uint8_t *code, size_t size,
		      const uint64_t *cfa, uint64_t *value)
{
	struct evaluator evaluator = { .frame = frame, .cursor = { code, code + size, false } };

	if (cfa)
		push(&evaluator, *cfa);
	while (cursor_more(&evaluator.cursor))
		operate(&evaluator, cursor_unsigned(&evaluator.cursor, 1));
	*value = pop_address(&evaluator);
	return !evaluator.cursor.failed;
}
