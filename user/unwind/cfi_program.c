// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a function's DW_CFA_* instructions. libdw's dwarf_cfi_addrframe() allocates for the highest
 * register that a file names: a dozen bytes of an FDE can make it fill gigabytes.
 */
#include "unwind/cfi.h"

#include <dwarf.h>

#include "unwind/x86_frame.h"

#define MAX_REMEMBERED		32
#define MAX_PROGRAM_SIZE	(1U << 20)
#define OPERAND_BITS		0x3f

/* An expression's @value is its offset in the section. */
struct row {
	struct register_rule cfa;
	struct register_rule regs[SEP_NR_REGS + 1];	/* the last stands for all the others */
};

struct interpreter {
	const struct cfi *cfi;
	const struct cfi_function *function;
	struct bytes cursor;
	uint64_t location;
	struct row row, initial;
	int32_t cfa_offset;	/* the last that the CFA had from a register */
	unsigned int depth;
	struct row *remembered;
};

static unsigned int to_register(const struct interpreter *state, uint64_t number)
{
	if (number == state->function->cie.return_address_register)
		return SEP_REG_IP;
	return x86_register_of_dwarf(number, state->cfi->word);
}

static unsigned int read_register(struct interpreter *state)
{
	return to_register(state, bytes_leb(&state->cursor, false));
}

static int32_t checked_int32(struct interpreter *state, uint64_t value)
{
	if ((int64_t)value != (int32_t)value)
		bytes_fail(&state->cursor);
	return (int32_t)value;
}

static int32_t read_factored(struct interpreter *state, bool is_signed)
{
	uint64_t factor = (uint64_t)state->function->cie.data_alignment_factor;

	return checked_int32(state, bytes_leb(&state->cursor, is_signed) * factor);
}

static struct register_rule read_offset(struct interpreter *state, enum register_rule_kind kind,
					bool is_signed)
{
	return (struct register_rule){ .kind = kind, .value = read_factored(state, is_signed) };
}

static struct register_rule read_expression(struct interpreter *state, enum register_rule_kind kind)
{
	uint64_t size = bytes_leb(&state->cursor, false);
	uintptr_t offset = (uintptr_t)bytes_take(&state->cursor, size).at -
			   (uintptr_t)state->cfi->data.d_buf;

	if (size > UINT8_MAX)
		bytes_fail(&state->cursor);
	return (struct register_rule){ .kind = kind,
				       .size = (uint8_t)size,
				       .value = (int32_t)offset };
}

static void change_register(struct interpreter *state, uint8_t opcode)
{
	unsigned int reg = read_register(state);
	struct register_rule *saved = &state->row.regs[reg];

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		*saved = read_offset(state, REGISTER_AT_OFFSET, opcode != DW_CFA_offset_extended);
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		*saved = read_offset(state, REGISTER_IS_OFFSET, opcode != DW_CFA_val_offset);
		break;
	case DW_CFA_restore_extended:
		*saved = state->initial.regs[reg];
		break;
	case DW_CFA_undefined:
		*saved = (struct register_rule){ .kind = REGISTER_UNDEFINED };
		break;
	case DW_CFA_same_value:
		*saved = (struct register_rule){ .kind = REGISTER_SAME };
		break;
	case DW_CFA_register:
		*saved = (struct register_rule){ .kind = REGISTER_IN_REGISTER,
						 .base = read_register(state) };
		break;
	case DW_CFA_expression:
		*saved = read_expression(state, REGISTER_AT_EXPRESSION);
		break;
	case DW_CFA_val_expression:
		*saved = read_expression(state, REGISTER_IS_EXPRESSION);
		break;
	default:
		bytes_fail(&state->cursor);
	}
}

/* Some assembly goes from an expression back to a register, and means the earlier offset. */
static void change_cfa(struct interpreter *state, uint8_t opcode)
{
	struct register_rule *cfa = &state->row.cfa;
	int32_t *offset = &state->cfa_offset;

	if (cfa->kind == REGISTER_IN_REGISTER)
		*offset = cfa->value;
	if (opcode == DW_CFA_def_cfa_expression) {
		*cfa = read_expression(state, REGISTER_IS_EXPRESSION);
		return;
	}
	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
		*cfa = (struct register_rule){ .kind = REGISTER_IN_REGISTER,
					       .base = read_register(state) };
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		*offset = checked_int32(state, bytes_leb(&state->cursor, false));
	else if (opcode != DW_CFA_def_cfa_register)
		*offset = read_factored(state, true);
	if (cfa->kind == REGISTER_IN_REGISTER)
		cfa->value = *offset;
}

static void advance(struct interpreter *state, uint64_t delta)
{
	state->location += delta * state->function->cie.code_alignment_factor;
}

static bool run(struct interpreter *state, uint64_t address)
{
	struct bytes *cursor = &state->cursor;

	while (cursor->left && state->location <= address) {
		uint8_t opcode = bytes_number(cursor, 1);
		unsigned int reg = to_register(state, opcode & OPERAND_BITS);

		switch (opcode) {
		case DW_CFA_nop:
			break;
		case DW_CFA_GNU_args_size:
			bytes_leb(cursor, false);
			break;
		case DW_CFA_set_loc:
			state->location = cfi_read_address(state->cfi, cursor,
							   state->function->encoding);
			break;
		case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
			advance(state,
				bytes_number(cursor, 1U << (opcode - DW_CFA_advance_loc1)));
			break;
		case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_BITS:
			advance(state, opcode & OPERAND_BITS);
			break;
		case DW_CFA_offset ... DW_CFA_offset + OPERAND_BITS:
			state->row.regs[reg] = read_offset(state, REGISTER_AT_OFFSET, false);
			break;
		case DW_CFA_restore ... DW_CFA_restore + OPERAND_BITS:
			state->row.regs[reg] = state->initial.regs[reg];
			break;
		case DW_CFA_remember_state:
			if (state->depth == MAX_REMEMBERED)
				return false;
			state->remembered[state->depth++] = state->row;
			break;
		case DW_CFA_restore_state:
			if (!state->depth)
				return false;
			state->row = state->remembered[--state->depth];
			break;
		case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
		case DW_CFA_def_cfa_sf:
		case DW_CFA_def_cfa_offset_sf:
			change_cfa(state, opcode);
			break;
		default:
			change_register(state, opcode);
		}
	}
	return cursor->at;
}

/* The rule outlives the section, so it gets a copy of each expression. @used counts its bytes. */
static bool keep_code(const struct cfi *cfi, struct unwind_rule *rule, size_t *used,
		      struct register_rule *saved)
{
	if (!is_expression(saved))
		return true;
	if (saved->size > sizeof(rule->code) - *used)
		return false;
	memcpy(rule->code + *used, (const uint8_t *)cfi->data.d_buf + saved->value, saved->size);
	saved->value = (int32_t)*used;
	*used += saved->size;
	return true;
}

static enum rule_kind compact(const struct cfi *cfi, const struct row *row,
			      struct unwind_rule *rule)
{
	size_t used = 0;

	if (row->regs[SEP_REG_IP].kind == REGISTER_UNDEFINED)
		return RULE_OUTERMOST;
	rule->cfa = row->cfa;
	if (row->regs[SEP_REG_IP].kind == REGISTER_SAME || row->cfa.kind == REGISTER_SAME ||
	    !keep_code(cfi, rule, &used, &rule->cfa))
		return RULE_UNREADABLE;
	for (unsigned int reg = 0; reg < SEP_NR_REGS; reg++) {
		struct register_rule saved = row->regs[reg];

		if (saved.kind == REGISTER_SAME)
			continue;
		if (!keep_code(cfi, rule, &used, &saved))
			return RULE_UNREADABLE;
		saved.reg = reg;
		rule->registers[rule->count++] = saved;
	}
	return RULE_TABLE;
}

/* Runs the CIE's instructions, and makes ready for the function's. @remembered is only room. */
static bool begin(struct interpreter *state, const struct cfi *cfi,
		  const struct cfi_function *function, uint64_t address, struct row *remembered)
{
	const Dwarf_CIE *cie = &function->cie;

	*state = (struct interpreter){
		.cfi = cfi,
		.function = function,
		.cursor = bytes_between(cie->initial_instructions, cie->initial_instructions_end),
		.location = function->start,
		.remembered = remembered,
	};
	if (function->program.left > MAX_PROGRAM_SIZE || !run(state, address))
		return false;
	state->initial = state->row;
	state->cursor = function->program;
	return true;
}

static void finish_rule(const struct interpreter *state, bool readable, struct unwind_rule *rule)
{
	rule->kind = readable ? compact(state->cfi, &state->row, rule) : RULE_UNREADABLE;
	if (rule->kind == RULE_UNREADABLE) {
		rule->cfa = (struct register_rule){};
		rule->count = 0;
	}
	if (state->function->is_signal)
		rule->flags |= RULE_SIGNAL;
}

void cfi_make_rule(const struct cfi *cfi, const struct cfi_function *function, uint64_t address,
		   struct unwind_rule *rule)
{
	struct row remembered[MAX_REMEMBERED];
	struct interpreter state;

	rule->kind = RULE_UNREADABLE;
	if (begin(&state, cfi, function, address, remembered))
		finish_rule(&state, run(&state, address), rule);
}

void cfi_each_rule(const struct cfi *cfi, const struct cfi_function *function, uint64_t start,
		   uint64_t end, cfi_rule_fn *visit, void *context)
{
	struct row remembered[MAX_REMEMBERED];
	struct interpreter state;

	if (!begin(&state, cfi, function, start, remembered))
		return;
	for (uint64_t next; start < end && run(&state, start); start = next) {
		struct unwind_rule rule = {};

		next = state.location > start && state.location < end ? state.location : end;
		finish_rule(&state, true, &rule);
		visit(context, &rule, start, next);
	}
}
