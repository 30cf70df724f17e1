// SPDX-License-Identifier: GPL-2.0
/*
 * Follows the code forwards until it meets a return or a prologue. Compiled code that never returns
 * is followed from the start of its function instead.
 */
#include "unwind/x86_infer.h"

#include <sys/param.h>

#include "unwind/x86_frame.h"
#include "unwind/x86_path.h"

#define MAX_FUNCTION_SIZE	6144
#define MAX_STARTS		512
#define STACK_ALIGNMENT		16

static void make_rule(struct unwind_rule *rule, unsigned int base, int64_t cfa,
		      struct register_rule bp, int32_t word)
{
	rule->kind = RULE_INFERRED;
	rule->cfa = (struct register_rule){ .kind = REGISTER_IN_REGISTER, .base = base,
					    .value = (int32_t)cfa };
	rule->registers[0] = bp;
	rule->registers[1] = (struct register_rule){ .reg = SEP_REG_IP, .kind = REGISTER_AT_OFFSET,
						     .value = -word };
	rule->count = 2;
}

/* @path has come to where the return address is on top of the stack. */
static bool conclude(const struct path *path, int32_t word, struct unwind_rule *rule)
{
	struct register_rule bp = { .reg = SEP_REG_BP, .kind = REGISTER_UNDEFINED };
	int64_t cfa = path->sp.offset + word;

	if (path->tampered || path->sp.kind != TERM_SUM || cfa != (int32_t)cfa ||
	    (path->sp.base == SEP_REG_SP && path->sp.offset < 0))
		return false;
	if (path->bp.kind == TERM_LOADED && path->bp.base == path->sp.base) {
		bp.kind = REGISTER_AT_OFFSET;
		bp.value = (int32_t)(path->bp.offset - cfa);
	} else if (is_first_bp(path->bp)) {
		bp.kind = REGISTER_SAME;
	}
	make_rule(rule, path->sp.base, cfa, bp, word);
	return true;
}

static bool has_misaligned_call(const struct path *path, int32_t word)
{
	return path->after_call && path->sp.base == path->at_call.base &&
	       (path->sp.offset + word - path->at_call.offset) % STACK_ALIGNMENT;
}

/*
 * False if there is no rule, or one that is doubtful in compiled code. A misaligned call may be one
 * that never returns, with another function next. A jump through a register may be a switch's.
 */
static bool search_forwards(struct search *search, uint64_t address, bool after_call,
			    struct unwind_rule *rule)
{
	int32_t word = (int32_t)search->code->word;
	bool is_leaf = !after_call;
	struct path leaving = {};

	x86_search_begin(search, address, after_call);
	for (unsigned int i = 0; i < search->nr_branches; i++) {
		struct path path = search->branches[i];
		enum outcome outcome;

		do
			outcome = x86_path_step(search, &path);
		while (outcome == GOES_ON);
		if (outcome == RETURNS && conclude(&path, word, rule))
			return !has_misaligned_call(&path, word);
		if (outcome == LEAVES)
			leaving = path;
		is_leaf &= outcome != CALLS;
	}
	/* A stub or an interpreter's handler ends in a jump through a pointer. */
	return is_leaf && search->code->decoded < search->last_step &&
	       conclude(&leaving, word, rule) && !leaving.by_register;
}

void x86_infer_rule(struct x86_code *code, uint64_t address, bool after_call,
		    struct unwind_rule *rule)
{
	struct search search;

	x86_search_init(&search, code, false);
	search_forwards(&search, address, after_call, rule);
}

static bool is_in_frame(struct term term)
{
	return term.kind == TERM_SUM && term.base == SEP_REG_SP && term.offset <= 0 &&
	       term.offset > -(int64_t)X86_MAX_FRAME_SIZE;
}

/* Whether a path from the start of a function can come to this. From its middle, few can. */
static bool keeps_abi(const struct path *path, enum outcome outcome)
{
	if (!is_in_frame(path->sp))
		return path->sp.kind != TERM_SUM && is_in_frame(path->bp);
	if (outcome == CALLS)
		return (path->sp.offset - 8) % STACK_ALIGNMENT == 0;
	return outcome != RETURNS || !path->sp.offset;
}

/*
 * Sets @found to the state at @address. Only an aligned call or a return shows that a function
 * begins at @start.
 */
static bool search_from(struct search *search, uint64_t start, uint64_t address, struct path *found)
{
	bool reached = false, shown = false;

	x86_search_begin(search, start, false);
	for (unsigned int i = 0; i < search->nr_branches && !(reached && shown); i++) {
		struct path path = search->branches[i];
		enum outcome outcome;

		do {
			if (!reached && path.address == address) {
				*found = path;
				reached = true;
			}
			outcome = x86_path_step(search, &path);
			if (keeps_abi(&path, outcome))
				continue;
			if (!shown)
				return false;
			outcome = LOST;		/* past a call that never returns */
		} while (outcome == GOES_ON && !(reached && shown));
		shown |= outcome == CALLS || outcome == RETURNS;
	}
	return reached && shown;
}

static bool may_end_function(enum x86_effect_kind kind)
{
	return kind == EFFECT_RETURN || kind == EFFECT_JUMP || kind == EFFECT_INDIRECT_JUMP ||
	       kind == EFFECT_CALL || kind == EFFECT_TRAP;
}

/*
 * Puts the places before @address where a function may begin in @starts, a ring, and returns how
 * many there were. Decoding falls into step with the instructions within a few bytes.
 */
static size_t find_starts(struct x86_code *code, uint64_t address, uint64_t starts[MAX_STARTS])
{
	uint64_t room = address - code->segment->p_vaddr;
	bool ended = room <= MAX_FUNCTION_SIZE;
	size_t count = 0;

	for (uint64_t back = MIN(room, MAX_FUNCTION_SIZE); back <= MAX_FUNCTION_SIZE;) {
		struct x86_effect effect = x86_effect_at(code, address - back, NULL);

		/* Sections are padded with zeroes. */
		if (!effect.kind || (ended && x86_has_bytes(code, address - back, "", 1))) {
			back--;
			continue;
		}
		if (effect.kind != EFFECT_PADDING) {
			if (ended)
				starts[count++ % MAX_STARTS] = address - back;
			ended = may_end_function(effect.kind);
		}
		back -= effect.length;
	}
	return count;
}

/* @path has come from the start of its function. */
static void conclude_from_start(const struct path *path, struct unwind_rule *rule)
{
	struct register_rule bp = { .reg = SEP_REG_BP, .kind = REGISTER_UNDEFINED };

	if (is_first_bp(path->bp)) {
		bp.kind = REGISTER_SAME;
	} else if (is_first_bp(path->saved) && is_in_frame(path->slot)) {
		bp.kind = REGISTER_AT_OFFSET;
		bp.value = (int32_t)path->slot.offset - 8;
	}
	/* Any other pointer into the frame could differ from one path to the next. */
	if (is_in_frame(path->bp) &&
	    (path->bp.offset == path->slot.offset || !is_in_frame(path->sp)))
		make_rule(rule, SEP_REG_BP, 8 - path->bp.offset, bp, 8);
	else if (is_in_frame(path->sp))
		make_rule(rule, SEP_REG_SP, 8 - path->sp.offset, bp, 8);
}

void x86_infer_compiled_rule(struct x86_code *code, uint64_t address, bool after_call,
			     struct unwind_rule *rule)
{
	uint64_t starts[MAX_STARTS];
	struct search search;
	struct path found = {};
	size_t count;

	x86_search_init(&search, code, true);
	if (search_forwards(&search, address, after_call, rule))
		return;
	count = find_starts(code, address - after_call, starts);
	x86_search_init(&search, code, true);
	for (size_t i = 1; i <= MIN(count, MAX_STARTS); i++) {
		if (search_from(&search, starts[(count - i) % MAX_STARTS], address, &found)) {
			conclude_from_start(&found, rule);
			return;
		}
	}
}
