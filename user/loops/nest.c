// SPDX-License-Identifier: GPL-2.0
/*
 * A loop is a strongly connected set of blocks, and the loops inside it are those that are left
 * without its header. Where the graph is reducible these are the natural loops. Unlike a search by
 * dominators, this also finds a loop with several entries, as jump threading and assembly make.
 */
#include "loops/nest.h"

#include <sys/param.h>

/* Of a loop's entries, the best is its header. A call is the least sure, as it may never return. */
enum entry_rank { ENTRY_NONE, ENTRY_AFTER_CALL, ENTRY_PLAIN, ENTRY_COPIED, ENTRY_OF_FUNCTION };

struct node {
	uint32_t number, low;	/* as in Tarjan's algorithm; 0 if unvisited */
	uint32_t next_edge;
	uint32_t component;	/* where it begins in the order; NO_INDEX while on the stack */
	enum entry_rank entry_rank;
};

struct finder {
	struct nest *nest;
	struct node *nodes;
	uint32_t region;	/* the loop that is being searched, or NO_INDEX */
	uint32_t count;		/* of the blocks visited */
	uint32_t end;		/* the components are put before this place in the order */

	ARRAY(uint32_t) path, stack;
};

static bool is_searched(const struct finder *finder, uint32_t block)
{
	const struct nest *nest = finder->nest;

	return nest->graph.blocks.items[block].loop == finder->region &&
	       (finder->region == NO_INDEX || block != nest->loops.items[finder->region].header);
}

static void visit(struct finder *finder, uint32_t block)
{
	finder->count++;
	finder->nodes[block] =
		(struct node){ finder->count, finder->count, 0, NO_INDEX, ENTRY_NONE };
	*array_push(&finder->path) = block;
	*array_push(&finder->stack) = block;
}

static void take_component(struct finder *finder, uint32_t root)
{
	uint32_t end = finder->end, *order = finder->nest->order;

	do
		order[--finder->end] = finder->stack.items[--finder->stack.count];
	while (order[finder->end] != root);
	for (uint32_t i = finder->end; i < end; i++)
		finder->nodes[order[i]].component = finder->end;
}

static void search_from(struct finder *finder, uint32_t root)
{
	const struct graph *graph = &finder->nest->graph;

	visit(finder, root);
	while (finder->path.count) {
		uint32_t at = finder->path.items[finder->path.count - 1], to;
		const struct block *block = &graph->blocks.items[at];
		struct node *node = &finder->nodes[at];

		if (node->next_edge == block->nr_edges) {
			finder->path.count--;
			if (node->low == node->number)
				take_component(finder, at);
			continue;
		}
		/* An edge that leads to a new block is looked at again on the way back. */
		to = graph->edges.items[block->edge + node->next_edge];
		if (is_searched(finder, to) && !finder->nodes[to].number) {
			visit(finder, to);
			continue;
		}
		if (is_searched(finder, to) && finder->nodes[to].component == NO_INDEX)
			node->low = MIN(node->low, finder->nodes[to].low);
		node->next_edge++;
	}
}

static void raise_rank(struct node *node, enum entry_rank rank)
{
	node->entry_rank = MAX(node->entry_rank, rank);
}

/* A header that was copied before its loop leaves the two blocks after it as the entries. */
static bool has_been_copied(const struct finder *finder, uint32_t number)
{
	const struct graph *graph = &finder->nest->graph;
	const struct block *block = &graph->blocks.items[number];

	for_each_successor(to, graph, block) {
		if (!is_searched(finder, *to) || finder->nodes[*to].entry_rank != ENTRY_PLAIN ||
		    finder->nodes[*to].component != finder->nodes[number].component)
			return false;
	}
	return block->nr_edges == 2;
}

static void rank_entries(struct finder *finder, uint32_t first, uint32_t end)
{
	const struct graph *graph = &finder->nest->graph;

	for (uint32_t i = first; i < end; i++) {
		uint32_t from = finder->nest->order[i];
		const struct block *block = &graph->blocks.items[from];

		if (from == graph->entry)
			finder->nodes[from].entry_rank = ENTRY_OF_FUNCTION;
		for_each_successor(to, graph, block) {
			struct node *node = &finder->nodes[*to];

			if (is_searched(finder, *to) &&
			    node->component != finder->nodes[from].component)
				raise_rank(node, block->flow == FLOW_CALL ? ENTRY_AFTER_CALL :
									    ENTRY_PLAIN);
		}
	}
	for (uint32_t i = first; i < end; i++) {
		if (has_been_copied(finder, finder->nest->order[i]))
			raise_rank(&finder->nodes[finder->nest->order[i]], ENTRY_COPIED);
	}
}

static bool leads_to_itself(const struct finder *finder, uint32_t block)
{
	const struct graph *graph = &finder->nest->graph;

	for_each_successor(to, graph, &graph->blocks.items[block]) {
		if (*to == block)
			return is_searched(finder, block);
	}
	return false;
}

static void add_loop(struct finder *finder, uint32_t first, uint32_t count)
{
	struct nest *nest = finder->nest;
	struct loop loop = { nest->order[first], finder->region, 1, first, count, false };

	for (uint32_t i = first; i < first + count; i++) {
		uint32_t block = nest->order[i];
		enum entry_rank rank = finder->nodes[block].entry_rank;
		enum entry_rank best = finder->nodes[loop.header].entry_rank;

		if (rank > best || (rank == best && block < loop.header))
			loop.header = block;
		nest->graph.blocks.items[block].loop = (uint32_t)nest->loops.count;
	}
	if (loop.parent != NO_INDEX) {
		loop.depth += nest->loops.items[loop.parent].depth;
		nest->loops.items[loop.parent].has_inner = true;
	}
	*array_push(&nest->loops) = loop;
}

/* Sorts the blocks from @first to @end. @root leads to all the others, or is NO_INDEX. */
static void search_region(struct finder *finder, uint32_t first, uint32_t end, uint32_t root)
{
	uint32_t *order = finder->nest->order;
	size_t size = (end - first) * sizeof(*order);
	uint32_t __autofree *blocks = xmemdup(order + first, size, size);

	finder->end = end;
	for (uint32_t i = 0; i < end - first; i++)
		finder->nodes[blocks[i]].number = 0;
	if (root != NO_INDEX)
		search_from(finder, root);
	for (uint32_t i = 0; i < end - first; i++) {
		if (!finder->nodes[blocks[i]].number)
			search_from(finder, blocks[i]);
	}
	if (finder->region != NO_INDEX &&
	    finder->nest->loops.items[finder->region].depth == MAX_LOOP_DEPTH)
		return;
	rank_entries(finder, first, end);
	for (uint32_t at = first, next; at < end; at = next) {
		for (next = at + 1; next < end && finder->nodes[order[next]].component == at;)
			next++;
		if (next - at > 1 || leads_to_itself(finder, order[at]))
			add_loop(finder, at, next - at);
	}
}

void nest_find(struct nest *nest)
{
	uint32_t count = (uint32_t)nest->graph.blocks.count;
	struct finder finder = {
		.nest = nest, .nodes = xcalloc(count, sizeof(struct node)), .region = NO_INDEX,
	};

	nest->order = xcalloc(count, sizeof(*nest->order));
	for (uint32_t i = 0; i < count; i++)
		nest->order[i] = i;
	search_region(&finder, 0, count, nest->graph.entry);
	for (finder.region = 0; finder.region < nest->loops.count; finder.region++) {
		struct loop loop = nest->loops.items[finder.region];

		search_region(&finder, loop.first, loop.first + loop.count, loop.header);
	}
	for (uint32_t i = 0; i < count; i++)
		nest->graph.blocks.items[nest->order[i]].rank = i;
	free(finder.nodes);
	free(finder.path.items);
	free(finder.stack.items);
}

void nest_free(struct nest *nest)
{
	graph_free(&nest->graph);
	free(nest->order);
	free(nest->loops.items);
}

void loop_list_insns(const struct nest *nest, uint32_t loop, struct insn_list *insns)
{
	insns->count = 0;
	for_each_block(block, nest, loop) {
		if (block->loop != loop)
			continue;
		for_each_insn(insn, &nest->graph, block) {
			if (insn->operation != OP_NOP)
				*array_push(insns) = insn;
		}
	}
}
