// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_longjmp.h"

#define MAX_BRANCHES	16
#define MAX_STEPS	200
#define MAX_STRAIGHT	32

static const struct register_rule *rule_for(const struct unwind_rule *rule, unsigned int reg)
{
	for (unsigned int i = 0; i < rule->count; i++) {
		if (rule->registers[i].reg == reg)
			return &rule->registers[i];
	}
	return NULL;
}

/* The C library describes the target of its jump as if that were the caller. */
static bool describes_target(const struct unwind_rule *rule, unsigned int word)
{
	const struct register_rule *sp = rule_for(rule, SEP_REG_SP),
				   *ip = rule_for(rule, SEP_REG_IP);

	return rule->kind == RULE_TABLE && !(rule->flags & RULE_SIGNAL) && sp && ip &&
	       sp->kind != REGISTER_IS_OFFSET &&
	       !(ip->kind == REGISTER_AT_OFFSET && ip->value == -(int32_t)word);
}

/* Such a table may stop short of the jump, and the rest then has a table of its own. */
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
	for (size_t i = 0; i < function->program.left; i++) {
		if (function->program.at[i])
			return false;
	}
	return true;
}

/* Only a function that ends in __builtin_eh_return() saves both registers of a result. */
static bool may_install_context(const struct unwind_rule *rule)
{
	return !(rule->flags & RULE_SIGNAL) && rule_for(rule, SEP_REG_AX) &&
	       rule_for(rule, SEP_REG_DX);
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
static bool follow_to_load(struct x86_code *code, const struct cfi_function *function,
			   struct paths *paths, uint64_t at)
{
	struct x86_instruction instruction;

	while (at - function->start < function->size && code->decoded < MAX_STEPS &&
	       x86_decode(code, at, &instruction)) {
		ZydisInstructionCategory category = instruction.head.meta.category;

		at += instruction.head.length;
		if (x86_loads_stack(&instruction))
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
 * epilogue. The copying begins only where every path leads to a load of the stack pointer.
 */
static bool is_installing_context(struct x86_code *code, const struct cfi_function *function,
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
static bool has_installed_context(struct x86_code *code, uint64_t address)
{
	return x86_count_switches(code, address - 3, address) ||
	       x86_count_switches(code, address - 2, address) ||
	       x86_count_switches(code, address - 4, address - 1);
}

bool x86_jump_misleads_table(const struct unwind_table *table, struct x86_code *code,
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
	       (x86_count_switches(code, function->start, address) ||
		ends_a_jump(table, function->start));
}

bool x86_jump_may_mislead_rule(const struct unwind_rule *rule, unsigned int word)
{
	return describes_target(rule, word) || may_install_context(rule);
}

bool x86_jump_may_mislead_function(const struct unwind_table *table, struct x86_code *code,
				   const struct cfi_function *function)
{
	return has_no_rules(function) &&
	       (x86_ever_switches_stack(code, function->start, function->size) ||
		ends_a_jump(table, function->start));
}

bool x86_jump_is_ahead(struct x86_code *code, uint64_t address)
{
	struct x86_instruction instruction;

	for (int i = 0; i < MAX_STRAIGHT && x86_decode(code, address, &instruction); i++) {
		ZydisInstructionCategory category = instruction.head.meta.category;

		if (x86_loads_stack(&instruction))
			return instruction.operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
		if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_CALL ||
		    category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR)
			break;
		address += instruction.head.length;
	}
	return false;
}
