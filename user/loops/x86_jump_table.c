// SPDX-License-Identifier: GPL-2.0
/*
 * The forms that GCC, LLVM and Go make:
 *
 *	jmp [TABLE + index*8]
 *	lea base, [TABLE]; jmp [base + index*8]
 *	lea base, [TABLE]; movsxd to, [base + index*4]; add to, base; jmp to
 *
 * The load may be apart from the jump, and the lea may have been hoisted out of a loop.
 */
#include "loops/x86_jump_table.h"

#include <sys/param.h>

#define MAX_ENTRIES	65536
#define COST_OF_READING	32	/* an entry, in instructions looked at */
#define NEARBY		12	/* instructions */

/* The last instruction before @at, by address, that sets @reg. */
static const struct insn *setter_of(const struct listing *listing, const struct insn *at,
				    uint8_t reg)
{
	for (size_t i = 0; i < NEARBY && at > listing->items; i++) {
		if ((--at)->writes & REG_BIT(reg))
			return at;
	}
	return NULL;
}

static bool sets_constant(const struct insn *insn, uint8_t reg)
{
	return insn->result == reg && insn->is_sum && !insn->loads && !linear_regs(&insn->sum) &&
	       insn->sum.constant;
}

static bool has_entry(struct jump_table *table, uint64_t address, const struct code *code,
		      const struct listing *listing)
{
	table->address = address;
	return jump_table_target(table, code, listing, 0) != NO_INDEX ||
	       (table->is_counted &&
		jump_table_target(table, code, listing, table->count - 1) != NO_INDEX);
}

/* Tries the constants that @reg is given, backwards from @at and then from the function's end. */
static bool find_base(struct jump_table *table, const struct code *code,
		      const struct listing *listing, size_t at, uint8_t reg, size_t *budget)
{
	uint64_t offset = table->address;

	for (size_t i = 1; i < listing->count && *budget; i++, --*budget) {
		const struct insn *insn =
			&listing->items[(at + listing->count - i) % listing->count];

		if (!sets_constant(insn, reg))
			continue;
		if (has_entry(table, offset + (uint64_t)insn->sum.constant, code, listing))
			return true;
		*budget -= MIN(*budget - 1, COST_OF_READING);
	}
	return false;
}

/* From the "cmp index, LAST; ja default" that guards @jump, or 0. */
static uint64_t count_before(const struct code *code, const struct listing *listing,
			     const struct insn *jump)
{
	const struct insn *at = jump, *compare;
	uint8_t opcode[2] = {};

	while (at > listing->items && jump - at < NEARBY && at[-1].flow == FLOW_NEXT)
		at--;
	if (at == listing->items || (--at)->flow != FLOW_BRANCH)
		return 0;
	code_read(code, at->address, opcode, sizeof(opcode));
	compare = setter_of(listing, at, REG_FLAGS);
	if ((opcode[0] != 0x77 && (opcode[0] != 0x0f || opcode[1] != 0x87)) || !compare ||
	    compare->operation != OP_COMPARE || (uint64_t)compare->sum.constant - 1 >= MAX_ENTRIES)
		return 0;
	return (uint64_t)compare->sum.constant + 1;
}

static const struct insn *load_of(const struct listing *listing, const struct insn *at, uint8_t reg)
{
	/* Unoptimized code extends the entry in an instruction of its own. */
	for (size_t i = 0; i < 2; i++) {
		at = setter_of(listing, at, reg);
		if (!at || !at->is_sum || at->operation != OP_MOVE)
			return NULL;
		if (at->loads)
			return at;
		reg = at->sum.regs[0];
	}
	return NULL;
}

bool jump_table_find(struct jump_table *table, const struct code *code,
		     const struct listing *listing, uint32_t jump, size_t *budget)
{
	const struct insn *insn = &listing->items[jump], *load = insn;

	*table = (struct jump_table){ .count = count_before(code, listing, insn) };
	table->is_counted = table->count;
	table->count = table->count ?: MAX_ENTRIES;
	if (!insn->loads) {
		uint8_t to = (uint8_t)__builtin_ctzll(insn->reads | REG_BIT(REG_NONE));
		const struct insn *add = setter_of(listing, insn, to);

		table->is_relative = add && add->is_sum && add->sum.regs[1] != REG_NONE;
		load = !table->is_relative ? load_of(listing, insn, to) :
		       load_of(listing, add, add->sum.regs[0]) ?:
		       load_of(listing, add, add->sum.regs[1]);
	}
	if (!load || load->place.regs[1] == REG_NONE)
		return false;
	table->address = (uint64_t)load->place.constant;
	if (load->place.regs[0] == REG_NONE)
		return has_entry(table, table->address, code, listing);
	/* With the index already scaled, either register can be the base. */
	return find_base(table, code, listing, (size_t)(load - listing->items),
			 load->place.regs[load->place.factors[1] == 1], budget);
}

uint32_t jump_table_target(const struct jump_table *table, const struct code *code,
			   const struct listing *listing, uint64_t index)
{
	size_t size = table->is_relative ? 4 : code->word;
	uint8_t entry[8];
	uint64_t value;

	if (code_read(code, table->address + index * size, entry, size) != size)
		return NO_INDEX;
	value = bytes_peek((struct bytes){ entry, size }, 0, size);
	return listing_find(listing,
			    table->is_relative ? table->address + sign_extend(value, 32) : value);
}
