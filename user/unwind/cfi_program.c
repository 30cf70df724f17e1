// SPDX-License-Identifier: GPL-2.0
/*
 * libdw has this as dwarf_cfi_addrframe(), which allocates for the highest
 * register that a file names: a dozen bytes of an FDE can make it fill gigabytes.
 */
#include "unwind/program.h"

#include <dwarf.h>

#define MAX_REMEMBERED		32
#define MAX_PROGRAM_SIZE	(1U << 20)
#define OPERAND_BITS		0x3f

/* An expression's @value is its offset in the section. */
struct row {
	struct recipe cfa;
	struct recipe regs[SEP_NR_REGS + 1];	/* the last stands for all the others */
};

struct machine {
	const struct cfi *cfi;
	const struct cfi_function *function;
	struct cursor cursor;
	uint64_t location;
	struct row row, initial;
	struct row *remembered;
	unsigned int depth;
};

static unsigned int to_register(const struct machine *machine, uint64_t number)
{
	if (number == machine->function->cie.return_address_register)
		return SEP_REG_IP;
	return register_of_dwarf(number, machine->cfi->word);
}

static unsigned int read_register(struct machine *machine)
{
	return to_register(machine, cursor_uleb(&machine->cursor));
}

static int32_t narrowed(struct machine *machine, uint64_t value)
{
	if ((int64_t)value != (int32_t)value)
		machine->cursor.failed = true;
	return (int32_t)value;
}

static int32_t read_factored(struct machine *machine, bool is_signed)
{
	uint64_t factor = (uint64_t)machine->function->cie.data_alignment_factor;

	return narrowed(machine, cursor_leb(&machine->cursor, is_signed) * factor);
}

static struct recipe read_offset(struct machine *machine, enum recipe_kind kind, bool is_signed)
{
	return (struct recipe){ .kind = kind, .value = read_factored(machine, is_signed) };
}

static struct recipe read_expression(struct machine *machine, enum recipe_kind kind)
{
	uint64_t size = cursor_uleb(&machine->cursor);
	int32_t offset = (int32_t)(machine->cursor.at - (const uint8_t *)machine->cfi->data.d_buf);

	if (!cursor_skip(&machine->cursor, size) || size > UINT8_MAX)
		machine->cursor.failed = true;
	return (struct recipe){ .kind = kind, .size = (uint8_t)size, .value = offset };
}

static void change_register(struct machine *machine, uint8_t opcode)
{
	unsigned int reg = read_register(machine);
	struct recipe *recipe = &machine->row.regs[reg];

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		*recipe = read_offset(machine, RECIPE_AT_OFFSET, opcode != DW_CFA_offset_extended);
		break;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		*recipe = read_offset(machine, RECIPE_IS_OFFSET, opcode != DW_CFA_val_offset);
		break;
	case DW_CFA_restore_extended:
		*recipe = machine->initial.regs[reg];
		break;
	case DW_CFA_undefined:
		*recipe = (struct recipe){ .kind = RECIPE_UNDEFINED };
		break;
	case DW_CFA_same_value:
		*recipe = (struct recipe){ .kind = RECIPE_SAME };
		break;
	case DW_CFA_register:
		*recipe = (struct recipe){ .kind = RECIPE_IN_REGISTER,
					   .base = read_register(machine) };
		break;
	case DW_CFA_expression:
		*recipe = read_expression(machine, RECIPE_AT_EXPRESSION);
		break;
	case DW_CFA_val_expression:
		*recipe = read_expression(machine, RECIPE_IS_EXPRESSION);
		break;
	default:
		machine->cursor.failed = true;
	}
}

/* Some assembly goes from an expression back to a register, and means the offset of before. */
static void change_cfa(struct machine *machine, uint8_t opcode, int32_t *offset)
{
	struct recipe *cfa = &machine->row.cfa;

	if (cfa->kind == RECIPE_IN_REGISTER)
		*offset = cfa->value;
	if (opcode == DW_CFA_def_cfa_expression) {
		*cfa = read_expression(machine, RECIPE_IS_EXPRESSION);
		return;
	}
	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
		*cfa = (struct recipe){ .kind = RECIPE_IN_REGISTER,
					.base = read_register(machine) };
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		*offset = narrowed(machine, cursor_uleb(&machine->cursor));
	else if (opcode != DW_CFA_def_cfa_register)
		*offset = read_factored(machine, true);
	if (cfa->kind == RECIPE_IN_REGISTER)
		cfa->value = *offset;
}

static void advance(struct machine *machine, uint64_t delta)
{
	machine->location += delta * machine->function->cie.code_alignment_factor;
}

static bool run(struct machine *machine, uint64_t address)
{
	struct cursor *cursor = &machine->cursor;
	int32_t cfa_offset = 0;

	while (cursor_more(cursor) && machine->location <= address) {
		uint8_t opcode = cursor_unsigned(cursor, 1);
		unsigned int reg = to_register(machine, opcode & OPERAND_BITS);

		switch (opcode) {
		case DW_CFA_nop:
			break;
		case DW_CFA_GNU_args_size:
			cursor_uleb(cursor);
			break;
		case DW_CFA_set_loc:
			machine->location = cfi_read_address(machine->cfi, cursor,
							     machine->function->encoding);
			break;
		case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
			advance(machine,
				cursor_unsigned(cursor, 1U << (opcode - DW_CFA_advance_loc1)));
			break;
		case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_BITS:
			advance(machine, opcode & OPERAND_BITS);
			break;
		case DW_CFA_offset ... DW_CFA_offset + OPERAND_BITS:
			machine->row.regs[reg] = read_offset(machine, RECIPE_AT_OFFSET, false);
			break;
		case DW_CFA_restore ... DW_CFA_restore + OPERAND_BITS:
			machine->row.regs[reg] = machine->initial.regs[reg];
			break;
		case DW_CFA_remember_state:
			if (machine->depth == MAX_REMEMBERED)
				return false;
			machine->remembered[machine->depth++] = machine->row;
			break;
		case DW_CFA_restore_state:
			if (!machine->depth)
				return false;
			machine->row = machine->remembered[--machine->depth];
			break;
		case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
		case DW_CFA_def_cfa_sf:
		case DW_CFA_def_cfa_offset_sf:
			change_cfa(machine, opcode, &cfa_offset);
			break;
		default:
			change_register(machine, opcode);
		}
	}
	return !cursor->failed;
}

/* The rule outlives the section, so it gets a copy of each expression. */
static bool keep_code(const struct cfi *cfi, struct unwind_rule *rule, struct recipe *recipe)
{
	if (recipe->kind != RECIPE_AT_EXPRESSION && recipe->kind != RECIPE_IS_EXPRESSION)
		return true;
	if (recipe->size > sizeof(rule->code) - rule->code_size)
		return false;
	memcpy(rule->code + rule->code_size, (const uint8_t *)cfi->data.d_buf + recipe->value,
	       recipe->size);
	recipe->value = rule->code_size;
	rule->code_size += recipe->size;
	return true;
}

static enum rule_kind compact(const struct cfi *cfi, const struct row *row,
			      struct unwind_rule *rule)
{
	if (row->regs[SEP_REG_IP].kind == RECIPE_UNDEFINED)
		return RULE_OUTERMOST;
	rule->cfa = row->cfa;
	if (row->regs[SEP_REG_IP].kind == RECIPE_SAME || row->cfa.kind == RECIPE_SAME ||
	    !keep_code(cfi, rule, &rule->cfa))
		return RULE_UNREADABLE;
	for (unsigned int reg = 0; reg < SEP_NR_REGS; reg++) {
		struct recipe recipe = row->regs[reg];

		if (recipe.kind == RECIPE_SAME)
			continue;
		if (!keep_code(cfi, rule, &recipe))
			return RULE_UNREADABLE;
		recipe.reg = reg;
		rule->recipes[rule->count++] = recipe;
	}
	return RULE_TABLE;
}

void cfi_make_rule(const struct cfi *cfi, const struct cfi_function *function, uint64_t address,
		   struct unwind_rule *rule)
{
	const Dwarf_CIE *cie = &function->cie;
	struct row remembered[MAX_REMEMBERED];
	struct machine machine = {
		.cfi = cfi,
		.function = function,
		.cursor = { cie->initial_instructions, cie->initial_instructions_end, false },
		.location = function->start,
		.remembered = remembered,
	};

	rule->kind = RULE_UNREADABLE;
	if (function->program.end - function->program.at > MAX_PROGRAM_SIZE ||
	    !run(&machine, address))
		return;
	machine.initial = machine.row;
	machine.cursor = function->program;
	if (run(&machine, address))
		rule->kind = compact(cfi, &machine.row, rule);
	if (rule->kind == RULE_UNREADABLE) {
		rule->cfa = (struct recipe){};
		rule->count = 0;
	}
	if (function->is_signal)
		rule->flags |= RULE_SIGNAL;
}
