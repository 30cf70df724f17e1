// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_derive.h"

#include <dwarf.h>
#include <sys/param.h>

#include "unwind/x86_effect.h"
#include "unwind/x86_frame.h"
#include "unwind/x86_go.h"
#include "unwind/x86_infer.h"
#include "unwind/x86_linux.h"
#include "unwind/x86_longjmp.h"
#include "unwind/x86_prologue.h"

#define LEAD_IN		64	/* bytes in which decoding falls into step with the instructions */
#define LEAST_GAP	64	/* a smaller one is padding, as a rule */
#define MAX_BLOCK_STEPS	1000000
#define PLT_ENTRY_SIZE	16
#define PLT_PUSHED_AT	6	/* the index of the literal in plt_cfa[] */

/* SP + 8, and 8 more from that byte of an entry on at which it has pushed its number. */
static const uint8_t plt_cfa[] = {
	DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3,
	DW_OP_shl, DW_OP_plus
};

static bool is_plt_rule(const struct unwind_rule *rule)
{
	const size_t rest = PLT_PUSHED_AT + 1;

	return rule->cfa.kind == REGISTER_IS_EXPRESSION && rule->cfa.size == sizeof(plt_cfa) &&
	       rule->count == 1 && !is_expression(&rule->registers[0]) &&
	       !memcmp(rule->code, plt_cfa, PLT_PUSHED_AT) &&
	       (uint8_t)(rule->code[PLT_PUSHED_AT] - DW_OP_lit0) < PLT_ENTRY_SIZE &&
	       !memcmp(rule->code + rest, plt_cfa + rest, sizeof(plt_cfa) - rest);
}

/* Replaces the expression by its value at @address. Returns for how many bytes that holds. */
static uint64_t simplify_plt_rule(struct unwind_rule *rule, uint64_t address)
{
	uint64_t at = address % PLT_ENTRY_SIZE, pushed = rule->code[PLT_PUSHED_AT] - DW_OP_lit0;

	memset(rule->code, 0, sizeof(plt_cfa));
	rule->cfa = (struct register_rule){ .kind = REGISTER_IN_REGISTER, .base = SEP_REG_SP,
					    .value = at < pushed ? 8 : 16 };
	return (at < pushed ? pushed : PLT_ENTRY_SIZE) - at;
}

/* In a function that loads the stack pointer, such a rule leads back to the stack that it left. */
static bool ignores_stack_pointer(const struct unwind_rule *rule)
{
	return rule->kind == RULE_TABLE &&
	       (rule->cfa.kind != REGISTER_IN_REGISTER || rule->cfa.base != SEP_REG_SP);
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
	if (x86_is_startup(code, table->entry, address) || x86_is_thread_start(code, address))
		rule->kind = RULE_OUTERMOST;
	else if (x86_is_sigreturn(code, address + after_call))
		x86_make_signal_rule(rule);
	else if (after_call && rule->flags & RULE_NO_CALL && x86_follows_padding(code, address + 1))
		rule->flags = RULE_RESUMES;
	else if (code->fd < 0)
		rule->kind = RULE_NO_FILE;
	else if (table->is_go)
		x86_go_infer_rule(code, address, after_call, rule);
	else if (!after_call && x86_jump_is_ahead(code, address))
		rule->kind = RULE_UNREADABLE;
	else if (question != ASK_FIRST && table->lacks_tables && table->word == 8)
		x86_infer_compiled_rule(code, address + after_call, after_call, rule);
	else if (question != ASK_FIRST)
		x86_infer_rule(code, address + after_call, after_call, rule);
}

/* Amends what @function's table says about @address. */
static void amend(const struct unwind_table *table, struct x86_code *code,
		  const struct cfi_function *function, uint64_t address,
		  enum rule_question question, struct unwind_rule *rule)
{
	if (x86_go_wrote(table, function, rule)) {
		x86_go_add_frame(code, address, rule);
		x86_go_follow_switch(code, function->start, address, question != ASK_EXACT, rule);
	} else if (is_plt_rule(rule)) {
		simplify_plt_rule(rule, address);
	} else if (rule->kind == RULE_TABLE && question != ASK_FIRST &&
		   x86_jump_misleads_table(table, code, function, address, question == ASK_EXACT,
					   rule)) {
		rule_reset(rule, RULE_UNREADABLE);
	} else if (ignores_stack_pointer(rule) &&
		   x86_ever_switches_stack(code, function->start, function->size)) {
		rule->flags |= RULE_SWITCHES;
	}
}

static void derive_height(const struct unwind_table *table, struct x86_code *code, uint64_t address,
			  struct unwind_rule *rule)
{
	struct cfi_function function;
	const struct cfi *cfi = unwind_table_find(table, address, &function);
	uint64_t callee = x86_callee(code, address + 1);
	struct x86_prologue prologue = {};

	if (cfi)
		cfi_make_rule(cfi, &function, address, rule);
	if (cfi && rule->kind == RULE_TABLE && x86_is_pointer_rule(rule, sizeof(uint64_t)))
		prologue = x86_read_prologue(code, function.start, function.size);
	memset(rule, 0, sizeof(*rule));
	rule->registers[HEIGHT_CALLEE].value = callee ? (int32_t)(callee - address) : 0;
	if (!prologue.sets_pointer)
		return;
	rule->kind = RULE_INFERRED;
	rule->flags = prologue.is_fixed ? RULE_FRAMED : 0;
	rule->cfa = (struct register_rule){ .kind = REGISTER_IN_REGISTER, .base = SEP_REG_SP,
					    .value = prologue.height + 16 };
	rule->registers[HEIGHT_START].value = (int32_t)(function.start - address);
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
	if (question == ASK_HEIGHT) {
		derive_height(table, &code, address, rule);
		return;
	}
	if (question == ASK_CODE) {
		bool after_call = !(x86_flags_before(&code, address) & RULE_NO_CALL);

		derive_uncovered(table, &code, address - after_call,
				 after_call ? ASK_RETURN : ASK_EXACT, rule);
		return;
	}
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
	/* The byte before a trampoline that has no table may be the last of another function. */
	if (!cfi || (rule->flags & RULE_NO_CALL && !function.is_signal &&
		     x86_is_sigreturn(&code, address + 1))) {
		derive_uncovered(table, &code, address, question, rule);
		return;
	}
	mark_function(table, &function, rule);
	cfi_make_rule(cfi, &function, address, rule);
	if (rule->kind == RULE_UNREADABLE && !function.is_signal) {
		rule_reset(rule, RULE_NONE);
		derive_uncovered(table, &code, address, question, rule);
		return;
	}
	amend(table, &code, &function, address, question, rule);

	/* The callers of main() and of threads: only they call a pointer and never return. */
	if (question == ASK_FIRST && table->has_libc && rule->flags & RULE_INDIRECT &&
	    x86_never_returns(&code, function.start, function.size))
		rule->kind = RULE_OUTERMOST;
}

struct block_builder {
	const struct unwind_table *table;
	struct x86_code *code;
	struct rule_block *block;
	size_t nr_rules;
	uint64_t address;		/* that the block's first byte would have */
	struct cfi_function function;
	uint64_t gap_start, gap_end;	/* the part of the block at hand that no table covers */
	bool infers;
	bool scanned, switches;		/* whether @function loads the stack pointer, once known */
};

static void add_range(struct block_builder *builder, const struct unwind_rule *rule, uint64_t start,
		      uint64_t end)
{
	struct unwind_rule *rules = builder->block->rules;
	size_t i = 0;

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

static bool switches_stack(struct block_builder *builder)
{
	if (!builder->scanned)
		builder->switches = x86_ever_switches_stack(builder->code, builder->function.start,
							    builder->function.size);
	builder->scanned = true;
	return builder->switches;
}

/* Only the first instruction under a rule can be the one that stores the frame pointer. */
static void add_go_rule(struct block_builder *builder, struct unwind_rule *rule, uint64_t start,
			uint64_t end)
{
	struct unwind_rule first = *rule;

	if (switches_stack(builder))
		return;
	x86_go_add_frame(builder->code, start, &first);
	add_range(builder, &first, start, start + 1);
	x86_go_add_frame(builder->code, start + 1, rule);
	add_range(builder, rule, start + 1, end);
}

/* Amends @rule as amend() does, or leaves it out. */
static void add_rule(void *context, struct unwind_rule *rule, uint64_t start, uint64_t end)
{
	struct block_builder *builder = context;

	mark_function(builder->table, &builder->function, rule);
	if (x86_go_wrote(builder->table, &builder->function, rule)) {
		add_go_rule(builder, rule, start, end);
	} else if (is_plt_rule(rule)) {
		for (uint64_t size; start < end; start += size) {
			struct unwind_rule plain = *rule;

			size = simplify_plt_rule(&plain, start);
			size = MIN(size, end - start);
			add_range(builder, &plain, start, start + size);
		}
	} else if (rule->kind != RULE_UNREADABLE &&
		   !x86_jump_may_mislead_rule(rule, builder->table->word)) {
		if (ignores_stack_pointer(rule) && switches_stack(builder))
			rule->flags |= RULE_SWITCHES;
		add_range(builder, rule, start, end);
	}
}

/* Gives the bytes from @start up to @end the rule at @address, unless that is a special one. */
static void add_inferred(struct block_builder *builder, uint64_t address,
			 enum rule_question question, uint64_t start, uint64_t end)
{
	struct unwind_rule rule = {};

	start = MAX(start, builder->gap_start);
	end = MIN(end, builder->gap_end);
	if (start >= end)
		return;
	derive_uncovered(builder->table, builder->code, address, question, &rule);
	rule.flags &= RULE_FRAMED | RULE_SWITCHES;
	if (rule.kind == RULE_INFERRED || rule.kind == RULE_NONE)
		add_range(builder, &rule, start, end);
}

/*
 * Infers the rules for a gap between tables. The instructions that do nothing to the frame share
 * that of the next one that does, or branches. Those around a switch of stacks are left out, and so
 * is the byte after a system call, since their rules are special. Decoding goes from @first to at
 * most @limit, which may lie outside the block.
 */
static void add_runs(struct block_builder *builder, uint64_t first, uint64_t limit)
{
	uint64_t run = first, last = first;
	bool left_out = false;

	while (run < builder->gap_end && last < limit && builder->code->decoded < MAX_BLOCK_STEPS) {
		struct x86_effect effect = x86_effect_at(builder->code, last, NULL);
		uint64_t end = last + MAX(effect.length, 1);
		bool is_call = effect.kind == EFFECT_CALL;

		/* Sections are padded with zeroes. */
		if (last == run && x86_has_bytes(builder->code, last, "", 1)) {
			run = ++last;
			continue;
		}
		if (effect.kind == EFFECT_NONE || effect.kind == EFFECT_PADDING) {
			last = end;
			continue;
		}
		if (effect.kind && effect.kind != EFFECT_TRAP && effect.kind != EFFECT_SWITCH &&
		    !left_out)
			add_inferred(builder, last, ASK_EXACT, run, end - is_call);
		if (is_call)
			add_inferred(builder, end - 1, ASK_RETURN, end - 1, end);
		left_out = effect.kind == EFFECT_SWITCH;
		last = end;
		run = end + (effect.kind == EFFECT_SYSCALL);
	}
}

/* A gap may go on past either end of the block, and there in the middle of an instruction. */
static void add_gap(struct block_builder *builder, uint64_t start, uint64_t end, bool ends_block)
{
	struct x86_code *code = builder->code;
	uint64_t room = start == builder->address ? start - code->segment->p_vaddr : 0;

	if (!code->effects)
		code->effects = xcalloc(X86_CACHED_EFFECTS, sizeof(*code->effects));
	builder->gap_start = start;
	builder->gap_end = end;
	add_runs(builder, start - MIN(room, LEAD_IN), ends_block ? end + LEAD_IN : end);
}

/* Leaves out every function whose rules x86_derive_rule() might overrule. */
static void add_functions(struct block_builder *builder, uint64_t address, uint64_t left)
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
		builder->scanned = false;
		if (cfi && !x86_jump_may_mislead_function(table, builder->code, function))
			cfi_each_rule(cfi, function, address, address + size, add_rule, builder);
		if (!cfi && builder->infers && size >= LEAST_GAP)
			add_gap(builder, address, address + size, size == left);
	}
}

size_t x86_derive_block(const struct unwind_table *table, int fd, uint64_t offset, bool infers,
			struct rule_block *block)
{
	struct block_builder builder = { .table = table, .block = block, .infers = infers };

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
		builder.code = &code;
		add_functions(&builder, address, size);
		x86_mark_calls(&code, address, size, table->has_libc, block->numbers + skipped);
		free(code.effects);
	}
	return builder.nr_rules;
}
