// SPDX-License-Identifier: GPL-2.0
#include "unwind/jumps.h"

#include "unwind/program.h"

#define MAX_BRANCHES	16
#define MAX_STEPS	200
#define MAX_STRAIGHT	32

static const struct recipe *recipe_of(const struct unwind_rule *rule, unsigned int reg)
{
	for (unsigned int i = 0; i < rule->count; i++) {
		if (rule->recipes[i].reg == reg)
			return &rule->recipes[i];
	}
	return NULL;
}

/* The C library describes the place that it jumps to as if that were the caller. */
static bool describes_target(const struct unwind_rule *rule, unsigned int word)
{
	const struct recipe *sp = recipe_of(rule, SEP_REG_SP), *ip = recipe_of(rule, SEP_REG_IP);

	return rule->kind == RULE_TABLE && !(rule->flags & RULE_SIGNAL) && sp && ip &&
	       sp->kind != RECIPE_IS_OFFSET &&
	       !(ip->kind == RECIPE_AT_OFFSET && ip->value == -(int32_t)word);
}

/* Such a table may stop short of the jump, and the rest then poses as a function. */
static bool ends_a_jump(const struct unwind_table *table, uint64_t start)
{
	struct unwind_rule rule = {};
	struct cfi_function before;
	const struct cfi *cfi = unwind_table_find(table, start - 1, &before);

	if (cfi)
		cfi_make_rule(cfi, &before, start - 1, &rule);
	return describes_target(&rule, table->word);
}

/* Its table says nothing, so it claims that the stack pointer never moves. */
static bool has_no_rules(const struct cfi_function *function)
{
	for (const uint8_t *at = function->program.at; at < function->program.end; at++) {
		if (*at)
			return false;
	}
	return true;
}

/* Only a function that ends in __builtin_eh_return() saves both registers of a result. */
static bool may_install_context(const struct unwind_rule *rule)
{
	return !(rule->flags & RULE_SIGNAL) && recipe_of(rule, SEP_REG_AX) &&
	       recipe_of(rule, SEP_REG_DX);
}

struct paths {
	uint64_t starts[MAX_BRANCHES];
	unsigned int count;
};

static bool add_path(struct paths *paths, uint64_t start)
{
	for (unsigned int i = 0; i < paths->count; i++) {
		if (paths->starts[i] == start)
			return true;
	}
	if (paths->count == MAX_BRANCHES)
		return false;
	paths->starts[paths->count++] = start;
	return true;
}

/* False if the path may end in another way than by loading the stack pointer. */
static bool follow_to_load(struct code *code, const struct cfi_function *function,
			   struct paths *paths, uint64_t at)
{
	struct instruction instruction;

	while (at - function->start < function->size && code->decoded < MAX_STEPS &&
	       code_decode(code, at, &instruction)) {
		ZydisInstructionCategory category = instruction.head.meta.category;

		at += instruction.head.length;
		if (instruction_loads_stack(&instruction))
			return true;
		if (category == ZYDIS_CATEGORY_RET)
			break;
		if (category != ZYDIS_CATEGORY_COND_BR && category != ZYDIS_CATEGORY_UNCOND_BR)
			continue;
		if (instruction.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
		    !add_path(paths, at + instruction.operands[0].imm.value.u))
			break;
		if (category == ZYDIS_CATEGORY_UNCOND_BR)
			return true;
	}
	return false;
}

/*
 * libgcc copies the handler's registers and address over those that it has saved, and then runs its
 * epilogue. It starts to once nothing can fail any more: when every path leads to the new stack.
 */
static bool is_installing_context(struct code *code, const struct cfi_function *function,
				  uint64_t address)
{
	struct paths paths = { { address }, 1 };

	code->decoded = 0;
	for (unsigned int i = 0; i < paths.count; i++) {
		if (!follow_to_load(code, function, &paths, paths.starts[i]))
			return false;
	}
	return true;
}

/* The load is followed by a return, or by a pop and a jump. */
static bool has_installed_context(struct code *code, uint64_t address)
{
	return code_switches_stack(code, address - 3, address) ||
	       code_switches_stack(code, address - 2, address) ||
	       code_switches_stack(code, address - 4, address - 1);
}

bool jump_misleads_table(const struct unwind_table *table, struct code *code,
			 const struct cfi_function *function, uint64_t address, bool exact,
			 const struct unwind_rule *rule)
{
	if (describes_target(rule, code->word))
		return true;
	if (may_install_context(rule))
		return is_installing_context(code, function, address + !exact) ||
		       (exact && rule->cfa.base == SEP_REG_SP &&
			has_installed_context(code, address));
	return exact && has_no_rules(function) &&
	       (code_switches_stack(code, function->start, address) ||
		ends_a_jump(table, function->start));
}

bool jump_is_ahead(struct code *code, uint64_t address)
{
	struct instruction instruction;

	for (int i = 0; i < MAX_STRAIGHT && code_decode(code, address, &instruction); i++) {
		ZydisInstructionCategory category = instruction.head.meta.category;

		if (instruction_loads_stack(&instruction))
			return instruction.operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
		if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_CALL ||
		    category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR)
			break;
		address += instruction.head.length;
	}
	return false;
}
