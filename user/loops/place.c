// SPDX-License-Identifier: GPL-2.0
/*
 * The instructions that count and test have the line of the "for" or the "do". With inlining that
 * can be in an iterator, so the loop is in the innermost function that has most of its code.
 */
#include "loops/place.h"

#define MAX_TESTS	16
#define LEAST_PERCENT	70

struct placer {
	const struct nest *nest;
	uint32_t loop;
	const struct line_stack *lines;
	struct line_stack best;
	size_t nr_tests;
};

bool place_has(struct line_stack place, struct line_stack stack)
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

			if (!stack.count || !place_line(stack)->number ||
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
	if (!place_line(place)->number)
		return;
	if (!best.count || place.count < best.count ||
	    (place.count == best.count && place_line(place)->number < place_line(best)->number &&
	     !strcmp(place_line(place)->file, place_line(best)->file)))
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

struct line_stack loop_place(const struct nest *nest, uint32_t loop, const struct line_stack *lines)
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
	return placer.best;
}
