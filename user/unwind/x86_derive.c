// SPDX-License-Identifier: GPL-2.0
#include "unwind/derive.h"

#include "unwind/infer.h"
#include "unwind/jumps.h"
#include "unwind/program.h"

#define SWITCH_DISTANCE 16

static void withdraw(struct unwind_rule *rule)
{
	*rule = (struct unwind_rule){ .kind = RULE_UNREADABLE, .flags = rule->flags };
}

static void derive_uncovered(const struct unwind_table *table, struct code *code, uint64_t address,
			     enum rule_question question, struct unwind_rule *rule)
{
	bool after_call = question != ASK_EXACT;

	if (!after_call)
		rule->flags = code_before(code, address);
	if (code_is_startup(code, table->entry, address))
		rule->kind = RULE_OUTERMOST;
	else if (after_call && rule->flags & RULE_NO_CALL && code_is_padded(code, address + 1))
		rule->flags = RULE_RESUMES;
	else if (code->fd < 0 || (!after_call && jump_is_ahead(code, address)))
		rule->kind = RULE_UNREADABLE;
	else if (question != ASK_FIRST)
		infer_rule(code, address + after_call, after_call, rule);

	/* Stripped Go. Where its instructions start is not known, so each byte is tried. */
	if (rule->kind == RULE_INFERRED && rule->cfa.base == SEP_REG_SP) {
		for (uint64_t start = address - SWITCH_DISTANCE; start != address; start++) {
			if (code_switches_stack(code, start, address))
				withdraw(rule);
		}
	}
}

void derive_rule(const struct unwind_table *table, int fd, uint64_t offset,
		 enum rule_question question, struct unwind_rule *rule)
{
	const GElf_Phdr *segment = unwind_table_segment(table, offset);
	struct code code = { .fd = fd, .segment = segment, .word = table->word };
	struct cfi_function function;
	const struct cfi *cfi;
	uint64_t address;

	memset(rule, 0, sizeof(*rule));
	if (!segment) {
		rule->kind = RULE_UNREADABLE;
		rule->flags = RULE_NO_CALL;
		return;
	}
	address = offset - segment->p_offset + segment->p_vaddr;
	if (question != ASK_EXACT)
		rule->flags = code_before(&code, address + 1);
	if (question == ASK_RETURN && !rule->flags &&
	    unwind_table_find(table, code_callee(&code, address + 1), &function))
		rule->flags = RULE_FROM_TABLE;
	if (rule->flags & RULE_NO_CALL && code_is_goexit(&code, address + 1)) {
		rule->kind = RULE_OUTERMOST;
		return;
	}
	cfi = unwind_table_find(table, address, &function);
	if (!cfi) {
		derive_uncovered(table, &code, address, question, rule);
		return;
	}
	if (function.start == table->entry)
		rule->flags |= RULE_ENTRY;
	if (function.start == table->python)
		rule->flags |= RULE_PYTHON;
	cfi_make_rule(cfi, &function, address, rule);

	if (rule->kind == RULE_TABLE && question != ASK_FIRST &&
	    jump_misleads_table(table, &code, &function, address, question == ASK_EXACT, rule))
		withdraw(rule);

	/* Go's tables take no note of its moves to the system stack. */
	if (!cfi->is_eh_frame && rule->kind == RULE_TABLE && rule->cfa.base == SEP_REG_SP &&
	    code_switches_stack(&code, function.start, address))
		withdraw(rule);

	/* These have no names in a stripped library, but are all that it has of their kind. */
	if (question == ASK_FIRST && table->has_libc && rule->flags & RULE_INDIRECT &&
	    code_never_returns(&code, function.start, function.size))
		rule->kind = RULE_OUTERMOST;
}
