// SPDX-License-Identifier: GPL-2.0
#include "loops/causes.h"

#include <sys/param.h>

#define MAX_DISTANCE	16	/* iterations: a dependence over more leaves room for a vector */
#define MAX_STREAM	256	/* accesses of one array that are compared in pairs */
#define LEAST_CASES	64	/* of the switch of an interpreter */
#define LEAST_GAP	2	/* a stride is one if the loop uses at most half of its bytes */

/* The values of an iteration that are made from what one register held at its start. */
struct chain {
	uint64_t regs;
	uint32_t operations;	/* that made them, but for copies */
	bool escapes;		/* one is stored, or used as an address */
	bool is_float;
};

static enum operation link_of(const struct chain *chain, const struct insn *insn)
{
	if (insn->operation == OP_MULTIPLY_ADD)
		return (insn->reads & chain->regs) == REG_BIT(insn->addend) ? OP_ADD : OP_OTHER;
	if (insn->is_sum && insn->operation == OP_ARITHMETIC) {
		for (size_t i = 0; i < ARRAY_SIZE(insn->sum.regs); i++) {
			if (chain->regs & REG_BIT(insn->sum.regs[i]) && insn->sum.factors[i] != 1)
				return OP_OTHER;
		}
		return (linear_regs(&insn->sum) & ~chain->regs) || insn->sum.constant ? OP_ADD :
											OP_OTHER;
	}
	return insn->operation;
}

static struct chain follow_chain(const struct induction *induction, uint64_t reg)
{
	struct chain chain = { .regs = REG_BIT(reg) };

	array_for_each(step, &induction->steps) {
		const struct insn *insn = step->insn;
		bool addresses = insn->memory_bits && linear_regs(&insn->place) & chain.regs;

		if (!chain.regs)
			break;
		chain.escapes |= addresses || (insn->stores && step_moves(step) &&
					       insn->reads & chain.regs);
		if (insn->flow == FLOW_CALL || !(insn->reads & chain.regs || addresses)) {
			chain.regs &= ~insn->writes;
			continue;
		}
		if (insn->writes & ~REG_BIT(REG_FLAGS)) {
			chain.operations |= 1U << (addresses ? OP_OTHER : link_of(&chain, insn));
			chain.is_float |= element_is_float(insn->element) &&
					  insn_is_arithmetic(insn);
		}
		chain.regs |= insn->writes;
	}
	chain.operations &= ~(1U << OP_MOVE);
	return chain;
}

/* A sum, a product or an extreme, of which nothing is used before the loop ends. */
static bool is_reduction(const struct chain *chain)
{
	uint32_t choices = 1U << OP_EXTREME | 1U << OP_SELECT | 1U << OP_COMPARE | 1U << OP_LOGIC;

	return !chain->escapes &&
	       (chain->operations == 1U << OP_MULTIPLY ||
		!(chain->operations & ~(1U << OP_ADD | 1U << OP_SELECT)) ||
		!(chain->operations & ~choices));
}

/* Compilers reorder the reductions of integers, and need leave to do so for those of floats. */
static uint32_t find_carried(const struct induction *induction)
{
	uint64_t set = 0, carried = 0, packed = 0;
	uint32_t causes = 0;

	array_for_each(step, &induction->steps) {
		const struct insn *insn = step->insn;

		carried |= (insn->reads | linear_regs(&insn->place)) & ~set;
		set |= insn->writes;
		if (insn->is_packed && insn->operation > OP_LOGIC)
			packed |= insn->writes;
		else if (insn->operation > OP_LOGIC)
			packed &= ~insn->writes;
	}
	for_each_reg(reg, carried & set & ~induction->counters & ~packed & ~REG_BIT(REG_STACK) &
		     (GENERAL_REGS | VECTOR_REGS)) {
		struct chain chain = follow_chain(induction, reg);

		if (!(chain.regs & REG_BIT(reg)) || !chain.operations)
			continue;
		if (!is_reduction(&chain))
			causes |= CAUSE_BIT(CAUSE_REGISTER_DEPENDENCE);
		else if (chain.is_float)
			causes |= CAUSE_BIT(CAUSE_REDUCTION);
	}
	return causes;
}

static int compare_streams(const struct step *a, const struct step *b)
{
	return compare_u64(a->address.varying, b->address.varying) ?:
	       compare_u64(a->address.fixed, b->address.fixed) ?:
	       compare_u64(a->address.kind, b->address.kind);
}

static int compare_accesses(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return compare_streams(a, b) ?: compare_u64(a->address.constant, b->address.constant);
}

/* Whether @load reads what @store wrote a few iterations before. */
static bool depends(const struct step *load, const struct step *store)
{
	uint64_t distance = store->address.constant - load->address.constant;
	uint64_t stride = load->address.stride;

	if (!load->insn->loads || !store->insn->stores)
		return false;
	if (!stride)
		return !distance && !step_is_on_stack(load);
	if (stride >> 63) {
		stride = -stride;
		distance = -distance;
	}
	return distance && distance % stride == 0 && distance / stride <= MAX_DISTANCE;
}

/* The accesses from @first to @end differ only by constants. */
static void judge_stream(struct causes *causes, const struct step *first, const struct step *end)
{
	uint64_t stride = magnitude_of(first->address.stride), used = 0;

	if (first->address.kind == VALUE_STRIDED) {
		causes->bits |= CAUSE_BIT(CAUSE_STRIDED);
		return;
	}
	for (const struct step *step = first; step < end; step++) {
		if (step == first || step->address.constant != step[-1].address.constant)
			used += step->insn->memory_bits / 8U;
		for (const struct step *other = first; other < end && end - first <= MAX_STREAM;
		     other++) {
			if (depends(step, other))
				causes->bits |= CAUSE_BIT(CAUSE_MEMORY_DEPENDENCE);
		}
	}
	if (stride && used <= stride / LEAST_GAP) {
		causes->bits |= CAUSE_BIT(CAUSE_STRIDED);
		causes->stride = MAX(causes->stride, stride);
	}
}

static void judge_accesses(struct causes *causes, const struct induction *induction)
{
	__autofree ARRAY(struct step) accesses = {};

	array_for_each(step, &induction->steps) {
		if (!step->insn->memory_bits || step->address.kind == VALUE_UNKNOWN)
			continue;
		if (step->address.kind < VALUE_UNKNOWN) {
			*array_push(&accesses) = *step;
			continue;
		}
		causes->bits |= CAUSE_BIT(CAUSE_INDIRECT);
		causes->stores_indirectly |= step->insn->stores;
	}
	array_sort(accesses.items, accesses.count, sizeof(*accesses.items), compare_accesses);
	for (size_t at = 0, next; at < accesses.count; at = next) {
		for (next = at + 1; next < accesses.count &&
		     !compare_streams(&accesses.items[at], &accesses.items[next]);)
			next++;
		judge_stream(causes, accesses.items + at, accesses.items + next);
	}
}

static bool has_branches(const struct nest *nest, uint32_t loop)
{
	for_each_block(block, nest, loop) {
		unsigned int inside = 0;

		for_each_successor(to, &nest->graph, block)
			inside += loop_has_block(nest, loop, *to);
		if (inside > 1)
			return true;
	}
	return false;
}

/* As a bounds check gives it. The exits of an unrolled loop all lead to one place. */
static bool has_second_exit(const struct nest *nest, uint32_t loop)
{
	uint32_t first = NO_INDEX;

	for_each_block(block, nest, loop) {
		for_each_successor(to, &nest->graph, block) {
			if (loop_has_block(nest, loop, *to))
				continue;
			if (first != NO_INDEX && *to != first)
				return true;
			first = *to;
		}
	}
	return false;
}

static bool dispatches(const struct nest *nest, uint32_t loop)
{
	for_each_block(block, nest, loop) {
		if (block->loop == loop && block->nr_edges >= LEAST_CASES)
			return true;
	}
	return false;
}

/* Such code carries no register between iterations, and keeps its variables in the frame. */
static bool is_unoptimized(const struct induction *induction)
{
	uint64_t set = 0;
	bool stores = false;

	array_for_each(step, &induction->steps) {
		const struct insn *insn = step->insn;

		if (insn->flow != FLOW_CALL &&
		    (insn->reads | linear_regs(&insn->place)) & GENERAL_REGS & ~set &
		    ~REG_BIT(REG_FRAME) & ~REG_BIT(REG_STACK))
			return false;
		set |= insn->writes;
		stores |= insn->stores && insn->place.regs[0] == REG_FRAME &&
			  step_is_on_stack(step);
	}
	return stores;
}

static uint32_t causes_of(const struct insn *insn)
{
	return (insn->flow == FLOW_CALL ? CAUSE_BIT(CAUSE_CALL) : 0) |
	       (insn->is_atomic ? CAUSE_BIT(CAUSE_ATOMIC) : 0) |
	       (insn->isa == ISA_X87 ? CAUSE_BIT(CAUSE_X87) : 0) |
	       (insn->operation == OP_DIVIDE && !element_is_float(insn->element) ?
		CAUSE_BIT(CAUSE_DIVISION) : 0);
}

struct causes causes_find(const struct nest *nest, uint32_t loop, const struct induction *induction)
{
	struct causes causes = {};

	if (dispatches(nest, loop))
		return (struct causes){ .bits = CAUSE_BIT(CAUSE_DISPATCH) };
	array_for_each(step, &induction->steps)
		causes.bits |= causes_of(step->insn);
	if (nest->loops.items[loop].has_inner)
		causes.bits |= CAUSE_BIT(CAUSE_OUTER);
	else if (has_branches(nest, loop))
		causes.bits |= CAUSE_BIT(CAUSE_BRANCHES);
	if (is_unoptimized(induction))
		causes.bits |= CAUSE_BIT(CAUSE_UNOPTIMIZED);
	/* What is left would be a guess. */
	if (causes.bits & (CAUSE_BIT(CAUSE_OUTER) | CAUSE_BIT(CAUSE_UNOPTIMIZED)))
		return causes;
	/* A branch may have had the loop's test copied into each of its sides. */
	if (induction->has_data_exit ||
	    (!(causes.bits & CAUSE_BIT(CAUSE_BRANCHES)) && has_second_exit(nest, loop)))
		causes.bits |= CAUSE_BIT(CAUSE_EARLY_EXIT);
	causes.bits |= find_carried(induction);
	judge_accesses(&causes, induction);
	return causes;
}
