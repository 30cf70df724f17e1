// SPDX-License-Identifier: GPL-2.0
/* The loops of a function. The input's first line is their source, with "|" between its lines. */
#include "fuzz/fuzz.h"
#include "loops/callees.h"
#include "loops/parts.h"

#define ADDRESS 0x1000

static struct source_lines read_source(void *context, const char *file __attribute__((unused)))
{
	return strcmp(file, "a.c") ? (struct source_lines){} : *(struct source_lines *)context;
}

/* Every cycle goes through the header of a loop, and every block of a loop leads on within it. */
static void check_nest(const struct nest *nest)
{
	const struct graph *graph = &nest->graph;

	array_for_each(block, &graph->blocks) {
		const struct loop *own = block->loop == NO_INDEX ? NULL :
								   &nest->loops.items[block->loop];
		bool stays = !own;

		assert(nest_block(nest, block->rank) == block);
		for_each_successor(to, graph, block) {
			const struct block *next = &graph->blocks.items[*to];

			stays |= own && loop_has_block(nest, block->loop, *to);
			if (next->rank > block->rank || (own && own->depth == MAX_LOOP_DEPTH))
				continue;
			assert(nest->loops.items && next->loop != NO_INDEX &&
			       nest->loops.items[next->loop].header == *to);
			assert(nest_within(nest, block->loop, next->loop));
		}
		assert(stays);
	}
}

/* An instruction's size and registers give it lines, so that the fuzzer can choose them. */
static void find_parts(const struct nest *nest, struct source_lines source, bool has_lines)
{
	const struct listing *listing = &nest->graph.listing;
	struct source_line __autofree *lines = xcalloc(2 * listing->count, sizeof(*lines));
	struct line_stack __autofree *stacks = xcalloc(listing->count, sizeof(*stacks));
	struct part __autofree *parts = xcalloc(nest->loops.count, sizeof(*parts));
	struct shape __autofree *shapes = shapes_find(nest);

	for (size_t i = 0; has_lines && i < listing->count; i++) {
		const struct insn *insn = &listing->items[i];

		lines[2 * i] = (struct source_line){ "a.c", "", insn->size - 1U, NULL };
		lines[2 * i + 1] = (struct source_line){ "b.h", "f", insn->result % 8U, NULL };
		stacks[i] = (struct line_stack){ &lines[2 * i], 1 + (insn->address >> 6 & 1) };
	}
	parts_find(parts, nest, shapes, &(struct part_sources){ stacks, read_source, &source });
	for (size_t i = 0; i < nest->loops.count; i++) {
		assert(parts[parts[i].body].role == PART_BODY);
		assert(shapes[i].vector_bits <= shapes[parts[i].body].vector_bits);
		assert(shapes[i].vector_bits <= 512);
	}
}

static bool examine(const struct code *code, struct code_range whole, struct source_lines source)
{
	uint64_t half = whole.size / 2, seed = whole.start + half / 2;
	struct code_range ranges[] = { { whole.start, half }, { whole.start + half, half } };
	struct extent extents[] = {
		{ &whole, 1, NULL, 0, false },
		{ ranges, 2, &seed, 1, false },
		{ &whole, 1, &seed, 1, true },
	};
	bool has_loops = false;

	callee_by_code(code, whole);
	for (size_t i = 0; i < ARRAY_SIZE(extents); i++) {
		struct nest __cleanup(nest_free) nest = {};

		listing_read(&nest.graph.listing, code, &extents[i]);
		array_for_each(insn, &nest.graph.listing) {
			if (insn->flow == FLOW_CALL)
				callee_apply(insn, (enum callee_kind)(insn->target % 3));
		}
		graph_build(&nest.graph, code, whole.start);
		nest_find(&nest);
		check_nest(&nest);
		find_parts(&nest, source, i != 1);
		has_loops |= nest.loops.count > 0;
	}
	return has_loops;
}

bool fuzz_loops(struct bytes input)
{
	char __autofree *text = fuzz_text(&input, '\n');
	struct code __cleanup(code_close) code;

	__autofree ARRAY(const char *) lines = {};

	for (char *rest = text; rest;)
		*array_push(&lines) = strsep(&rest, "|");
	callee_by_name(text);
	if (bytes_peek(input, 0, 4) != 0x464c457f)
		code_open_memory(&code, input, ADDRESS);
	else if (!code_open_file(&code, fuzz_file(input)))
		return false;
	return examine(&code, code_around(&code, code_address(&code, 0), input.left),
		       (struct source_lines){ lines.items, lines.count });
}
