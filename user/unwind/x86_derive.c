// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_derive.h"

#include <sys/param.h>

#include "unwind/x86_longjmp.h"

#define SWITCH_DISTANCE 16

static void mark_unreadable(struct unwind_rule *rule)
{
	*rule = (struct unwind_rule){ .kind = RULE_UNREADABLE, .flags = rule->flags };
}

static void mark_function(const struct unwind_table *table, const struct cfi_function *function,
			  struct unwind_rule *rule)
{
	if (function->start == table->entry)
		rule->flags |= RULE_ENTRY;
	if (function->start == table->evaluator)
		rule->runtime = table->runtime;
}

static void derive_uncovered(const struct unwind_table *table, struct x86_code *code,
			     uint64_t address, enum rule_question question,
			     struct unwind_rule *rule)
{
	bool after_call = question != ASK_EXACT;

	if (!after_call)
		rule->flags = x86_flags_before(code, address);
	if (x86_is_startup(code, table->entry, address))
		rule->kind = RULE_OUTERMOST;
	else if (after_call && rule->flags & RULE_NO_CALL && x86_follows_padding(code, address + 1))
		rule->flags = RULE_RESUMES;
	else if (code->fd < 0 || (!after_call && x86_jump_is_ahead(code, address)))
		rule->kind = RULE_UNREADABLE;
	else if (question != ASK_FIRST)
		x86_infer_rule(code, address + after_call, after_call, rule);

	/* Stripped Go. Where its instructions start is not known, so each byte is tried. */
	if (rule->kind == RULE_INFERRED && rule->cfa.base == SEP_REG_SP) {
		for (uint64_t start = address - SWITCH_DISTANCE; start != address; start++) {
			if (x86_switches_stack(code, start, address))
				mark_unreadable(rule);
		}
	}
}

void x86_derive_rule(const struct unwind_table *table, int fd, uint64_t offset,
		     enum rule_question question, struct unwind_rule *rule)
{
	const GElf_Phdr *segment = unwind_table_segment(table, offset);
	struct x86_code code = { .fd = fd, .segment = segment, .word = table->word };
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
		rule->flags = x86_flags_before(&code, address + 1);
	if (question == ASK_GUESSED && !rule->flags &&
	    unwind_table_find(table, x86_callee(&code, address + 1), &function))
		rule->flags = RULE_FROM_TABLE;
	if (rule->flags & RULE_NO_CALL && x86_is_goexit(&code, address + 1)) {
		rule->kind = RULE_OUTERMOST;
		return;
	}
	cfi = unwind_table_find(table, address, &function);
	if (!cfi) {
		derive_uncovered(table, &code, address, question, rule);
		return;
	}
	mark_function(table, &function, rule);
	cfi_make_rule(cfi, &function, address, rule);

	if (rule->kind == RULE_TABLE && question != ASK_FIRST &&
	    x86_jump_misleads_table(table, &code, &function, address, question == ASK_EXACT, rule))
		mark_unreadable(rule);

	/* Go's tables do not describe its switches to the system stack. */
	if (!cfi->is_eh_frame && rule->kind == RULE_TABLE && rule->cfa.base == SEP_REG_SP &&
	    x86_switches_stack(&code, function.start, address))
		mark_unreadable(rule);

	/* The callers of main() and of threads: only they call a pointer and never return. */
	if (question == ASK_FIRST && table->has_libc && rule->flags & RULE_INDIRECT &&
	    x86_never_returns(&code, function.start, function.size))
		rule->kind = RULE_OUTERMOST;
}

struct block_builder {
	const struct unwind_table *table;
	struct rule_block *block;
	size_t nr_rules;
	uint64_t address;		/* that the block's first byte would have */
	struct cfi_function function;
};

static void add_rule(void *context, struct unwind_rule *rule, uint64_t start, uint64_t end)
{
	struct block_builder *builder = context;
	struct unwind_rule *rules = builder->block->rules;
	size_t i = 0;

	if (x86_jump_may_mislead_rule(rule, builder->table->word))
		return;
	mark_function(builder->table, &builder->function, rule);
	while (i < builder->nr_rules &&
	       (rules[i].cfa.value != rule->cfa.value ||
		memcmp(&rules[i], rule, sizeof(*rule)) != 0))
		i++;
	if (i == RULE_BLOCK_RULES)
		return;
	if (i == builder->nr_rules)
		rules[builder->nr_rules++] = *rule;
	memset(builder->block->numbers + (start - builder->address), (int)i + 1, end - start);
}

/* Leaves out every function whose rules x86_derive_rule() might overrule. */
static void add_functions(struct block_builder *builder, struct x86_code *code, uint64_t address,
			  uint64_t left)
{
	const struct unwind_table *table = builder->table;
	struct cfi_function *function = &builder->function;

	for (uint64_t size; left; address += size, left -= size) {
		const struct cfi *cfi = unwind_table_find(table, address, function);

		size = cfi ? MIN(left, function->size - (address - function->start)) : left;
		for (size_t i = 0; i < ARRAY_SIZE(table->sections); i++) {
			uint64_t distance = cfi_distance_to_next(&table->sections[i], address);

			size = MIN(size, distance);
		}
		if (cfi && !x86_jump_may_mislead_function(table, code, function) &&
		    (cfi->is_eh_frame ||
		     !x86_ever_switches_stack(code, function->start, function->size)))
			cfi_each_rule(cfi, function, address, address + size, add_rule, builder);
	}
}

size_t x86_derive_block(const struct unwind_table *table, int fd, uint64_t offset,
			struct rule_block *block)
{
	struct block_builder builder = { .table = table, .block = block };

	memset(block->numbers, 0, sizeof(block->numbers));
	array_for_each(segment, &table->segments) {
		uint64_t first = MAX(offset, segment->p_offset), skipped = first - offset;
		uint64_t inside = first - segment->p_offset, address = segment->p_vaddr + inside;
		struct x86_code code = { .fd = fd, .segment = segment, .word = table->word };
		size_t size;

		if (skipped >= RULE_BLOCK_SIZE || unwind_table_segment(table, first) != segment)
			continue;
		size = MIN(RULE_BLOCK_SIZE - skipped, segment->p_filesz - inside);
		builder.address = address - skipped;
		add_functions(&builder, &code, address, size);
		x86_mark_calls(&code, address, size, table->has_libc, block->numbers + skipped);
	}
	return builder.nr_rules;
}
