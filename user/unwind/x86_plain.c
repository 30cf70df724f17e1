// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_plain.h"

#include <dwarf.h>
#include <string.h>
#include <ucontext.h>

#include "base/bytes.h"

#define DWARF_BP	DW_OP_breg6
#define DWARF_SP	DW_OP_breg7
#define CONTEXT(reg)	((int64_t)offsetof(ucontext_t, uc_mcontext.gregs[reg]))

/* What may follow the register and offset that an expression begins with. */
struct suffix {
	uint8_t size;
	uint8_t code[3];
};

static const struct suffix nothing;
static const struct suffix load = { 1, { DW_OP_deref } };
static const struct suffix load_plus_8 = { 3, { DW_OP_deref, DW_OP_plus_uconst, 8 } };

static const struct register_rule *rule_of(const struct unwind_rule *rule, unsigned int reg)
{
	const struct register_rule *found = NULL;

	for (unsigned int i = 0; i < rule->count; i++)
		if (rule->registers[i].reg == reg)
			found = &rule->registers[i];
	return found;
}

/* The offset, if @saved is an expression of @kind with just @base and @suffix. Else INT64_MIN. */
static int64_t offset_in(const struct unwind_rule *rule, const struct register_rule *saved,
			 enum register_rule_kind kind, uint8_t base, const struct suffix *suffix)
{
	struct bytes code;
	int64_t offset;

	if (!saved || saved->kind != kind)
		return INT64_MIN;
	code = (struct bytes){ rule->code + saved->value, saved->size };
	if (bytes_number(&code, 1) != base)
		return INT64_MIN;
	offset = (int64_t)bytes_leb(&code, true);
	if (!code.at || offset != (int32_t)offset || code.left != suffix->size ||
	    memcmp(code.at, suffix->code, suffix->size) != 0)
		return INT64_MIN;
	return offset;
}

static bool is_in_context(const struct unwind_rule *rule, unsigned int reg, int64_t offset)
{
	return offset_in(rule, rule_of(rule, reg), REGISTER_AT_EXPRESSION, DWARF_SP, &nothing) ==
	       offset;
}

static bool is_linux_signal_frame(const struct unwind_rule *rule)
{
	return rule->kind == RULE_TABLE &&
	       offset_in(rule, &rule->cfa, REGISTER_IS_EXPRESSION, DWARF_SP, &load) ==
	       CONTEXT(REG_RSP) &&
	       (!rule_of(rule, SEP_REG_SP) || is_in_context(rule, SEP_REG_SP, CONTEXT(REG_RSP))) &&
	       is_in_context(rule, SEP_REG_IP, CONTEXT(REG_RIP)) &&
	       is_in_context(rule, SEP_REG_BP, CONTEXT(REG_RBP));
}

/* The part of a plain rule that says where the caller's BP is. */
static uint64_t bp_part(const struct unwind_rule *rule, bool cfa_is_from_sp)
{
	const struct register_rule *bp = rule_of(rule, SEP_REG_BP);

	if (bp ? bp->kind == REGISTER_SAME : rule->kind == RULE_TABLE)
		return 0;
	if (!bp || bp->kind != REGISTER_AT_OFFSET || !bp->value || bp->value != (int16_t)bp->value)
		return SEP_RULE_LOSES_BP;
	/* A table still gives the slot after the epilogue has popped it. */
	if (cfa_is_from_sp && (int64_t)rule->cfa.value + bp->value < 0)
		return 0;
	return SEP_RULE(0, bp->value, 0);
}

static uint64_t plain_step(const struct unwind_rule *rule)
{
	const struct register_rule *ip = rule_of(rule, SEP_REG_IP), *cfa = &rule->cfa;
	int64_t offset;

	if (!ip || ip->kind != REGISTER_AT_OFFSET || ip->value != -8 || rule_of(rule, SEP_REG_SP))
		return 0;
	if (cfa->kind == REGISTER_IN_REGISTER && cfa->base == SEP_REG_SP)
		return SEP_RULE(SEP_RULE_SP, 0, cfa->value) | bp_part(rule, true);
	if (cfa->kind == REGISTER_IN_REGISTER && cfa->base == SEP_REG_BP)
		return SEP_RULE(SEP_RULE_BP, 0, cfa->value) | bp_part(rule, false);
	/* Assembly code that aligns the stack keeps the old pointer on it. */
	offset = offset_in(rule, cfa, REGISTER_IS_EXPRESSION, DWARF_SP, &load_plus_8);
	if (offset >= 0)
		return SEP_RULE(SEP_RULE_SAVED_SP, 0, offset) | bp_part(rule, false);
	/* gcc keeps it just below the frame pointer. */
	offset = offset_in(rule, cfa, REGISTER_IS_EXPRESSION, DWARF_BP, &load);
	if (offset != INT64_MIN &&
	    !offset_in(rule, rule_of(rule, SEP_REG_BP), REGISTER_AT_EXPRESSION, DWARF_BP, &nothing))
		return SEP_RULE(SEP_RULE_REALIGNED, 0, offset);
	return 0;
}

uint64_t x86_plain_rule(const struct unwind_rule *rule)
{
	uint64_t plain = 0;

	if (rule->kind == RULE_OUTERMOST)
		plain = SEP_RULE_OUTERMOST;
	else if (rule->flags & RULE_SIGNAL)
		plain = is_linux_signal_frame(rule) ? SEP_RULE_SIGNAL : 0;
	else if (rule->kind == RULE_NONE)
		plain = SEP_RULE_POINTER;
	else if (rule->kind == RULE_TABLE || rule->kind == RULE_INFERRED)
		plain = plain_step(rule);
	if (!plain)
		return 0;
	return plain | (rule->flags & (RULE_SIGNAL | RULE_RESUMES) ? SEP_RULE_EXACT : 0) |
	       (rule->flags & RULE_SWITCHES ? SEP_RULE_SWITCHES : 0);
}
