// SPDX-License-Identifier: GPL-2.0
/*
 * The instructions that count and test have the line of the "for" or the "do". With inlining that
 * can be in an iterator, so the loop is in the innermost function that has most of its code.
 */
#include "loops/place.h"

#define MAX_TESTS	16
#define LEAST_PERCENT	70
#define NEARBY		6	/* blocks before and after a loop that may belong to it */

struct placer {
	const struct nest *nest;
	uint32_t loop;
	const struct line_stack *lines;
	struct line_stack best;
	size_t nr_tests;
};

static const struct source_line *last_of(struct line_stack stack)
{
	return &stack.lines[stack.count - 1];
}

/* Whether @stack goes through the function that @place ends in, in that inlined copy of it. */
static bool place_has(struct line_stack place, struct line_stack stack)
{
	if (stack.count < place.count)
		return false;
	for (size_t i = 0; i < place.count; i++) {
		const struct source_line *a = &place.lines[i], *b = &stack.lines[i];

		/* The texts of one lookup are shared. */
		if ((a->function != b->function && strcmp(a->function, b->function) != 0) ||
		    (i + 1 < place.count && a->number != b->number))
			return false;
	}
	return true;
}

static bool has_most(const struct placer *placer, struct line_stack place)
{
	const struct graph *graph = &placer->nest->graph;
	size_t inside = 0, all = 0;

	for_each_block(block, placer->nest, placer->loop) {
		for (uint32_t i = block->first; i < block->first + block->count; i++) {
			struct line_stack stack = placer->lines[i];

			if (!stack.count || !last_of(stack)->number ||
			    graph->listing.items[i].operation == OP_NOP)
				continue;
			all++;
			inside += place_has(place, stack);
		}
	}
	return inside * 100 >= all * LEAST_PERCENT;
}

/* The outermost function wins, and then the first line. */
static void offer(struct placer *placer, uint32_t insn)
{
	struct line_stack place = placer->lines[insn], best = placer->best;

	if (!place.count || placer->nr_tests == MAX_TESTS)
		return;
	placer->nr_tests++;
	while (place.count > 1 && !has_most(placer, place))
		place.count--;
	if (!last_of(place)->number)
		return;
	if (!best.count || place.count < best.count ||
	    (place.count == best.count && last_of(place)->number < last_of(best)->number &&
	     !strcmp(last_of(place)->file, last_of(best)->file)))
		placer->best = place;
}

enum test { TEST_REPEATS_OR_LEAVES, TEST_LEAVES, TEST_REPEATS, TEST_ANY, NR_TESTS };

static bool is_test(const struct placer *placer, const struct block *block, enum test test)
{
	const struct nest *nest = placer->nest;
	bool repeats = false, leaves = false;

	for_each_successor(to, &nest->graph, block) {
		repeats |= *to == nest->loops.items[placer->loop].header;
		leaves |= !loop_has_block(nest, placer->loop, *to);
	}
	if (test == TEST_REPEATS_OR_LEAVES)
		return leaves && (repeats || block->rank == nest->loops.items[placer->loop].first);
	return test == TEST_LEAVES ? leaves : test != TEST_REPEATS || repeats;
}

struct place place_of_test(const struct nest *nest, uint32_t loop, const struct line_stack *lines)
{
	struct placer placer = { .nest = nest, .loop = loop, .lines = lines };

	for (enum test test = 0; test < NR_TESTS; test++) {
		if (test > TEST_LEAVES && placer.best.count)
			break;
		for_each_block(block, nest, loop) {
			if (block->loop == loop && block->count && is_test(&placer, block, test))
				offer(&placer, block->first + block->count - 1);
		}
	}
	return (struct place){ placer.best, placer.best.count ? last_of(placer.best)->number : 0 };
}

uint32_t place_line_of(struct place place, struct line_stack stack)
{
	const struct source_line *line;

	if (!place.calls.count || !place_has(place.calls, stack))
		return 0;
	line = &stack.lines[place.calls.count - 1];
	return strcmp(line->file, place_function(place)->file) ? 0 : line->number;
}

static uint32_t line_at(const struct placer *placer, uint32_t insn)
{
	return insn == NO_INDEX ? 0 :
	       place_line_of((struct place){ .calls = placer->best }, placer->lines[insn]);
}

/* The loop's first line if its test shares a line with its work, and otherwise 0. */
static uint32_t first_line_if_borrowed(const struct placer *placer)
{
	uint32_t own = last_of(placer->best)->number, first = own;
	bool is_borrowed = false;

	for_each_block(block, placer->nest, placer->loop) {
		for (uint32_t i = block->first; i < block->first + block->count; i++) {
			const struct insn *insn = &placer->nest->graph.listing.items[i];
			uint32_t line = line_at(placer, i);

			is_borrowed |= line == own && (insn->stores || insn->vector_bits);
			if (line && line < first && insn->vector_bits)
				first = line;
		}
	}
	return is_borrowed ? first : 0;
}

/* The nearest branch that leads to the loop or round it. */
static uint32_t guard_of(const struct placer *placer)
{
	const struct nest *nest = placer->nest;
	const struct loop *loop = &nest->loops.items[placer->loop];
	uint32_t next = loop->header;

	for (uint32_t rank = loop->first; rank-- && loop->first - rank <= 8 * NEARBY;) {
		const struct block *block = nest_block(nest, rank);
		bool leads = false;

		for_each_successor(to, &nest->graph, block)
			leads |= *to == next;
		if (!leads)
			continue;
		if (block->loop != loop->parent)
			break;
		if (block->flow == FLOW_BRANCH)
			return block->first + block->count - 1;
		next = nest->order[rank];
	}
	return NO_INDEX;
}

/* Code after the loop with a line from before it counts what is left for the remainder. */
static uint32_t sequel_of(const struct placer *placer, uint32_t after, uint32_t before)
{
	const struct nest *nest = placer->nest;
	const struct loop *loop = &nest->loops.items[placer->loop];
	uint32_t found = NO_INDEX;

	for (uint32_t i = 0; i < NEARBY; i++) {
		const struct block *block = nest_block(nest, loop->first + loop->count + i);

		if (!block || block->loop != loop->parent || block->flow == FLOW_RETURN)
			break;
		for (uint32_t at = block->first; at < block->first + block->count; at++) {
			const struct insn *insn = &nest->graph.listing.items[at];
			uint32_t line = line_at(placer, at);

			if (line > after && line < before && !insn->stores && !insn->vector_bits) {
				after = line;
				found = at;
			}
		}
	}
	return found;
}

uint32_t place_of_guard(const struct nest *nest, uint32_t loop, const struct line_stack *lines,
			struct place test, struct place outer)
{
	struct placer placer = { nest, loop, lines, test.calls, 0 };
	uint32_t after = places_share_function(outer, test) ? outer.line : 0;
	uint32_t before, line;

	if (!test.line || nest->loops.items[loop].has_inner)
		return 0;
	before = first_line_if_borrowed(&placer);
	line = line_at(&placer, guard_of(&placer));
	/* Code without a line that begins a function seems to be of its heading. */
	if (line > after && line < before && line != line_at(&placer, 0))
		return line;
	return after ? line_at(&placer, sequel_of(&placer, after, before)) : 0;
}
