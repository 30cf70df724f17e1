// SPDX-License-Identifier: GPL-2.0
#include "loops/graph.h"

#include "base/idmap.h"
#include "loops/x86_jump_table.h"

#define STEPS_PER_INSN	64	/* of the searches for tables */
#define CASES_PER_INSN	4
#define SPARE_CASES	4096
#define EPILOGUE_REACH	4	/* instructions */

/* The jumps through one table share its targets, so the edges do not grow with their product. */
struct dispatch {
	struct jump_table table;
	size_t first, count;	/* in @cases */
};

struct builder {
	struct graph *graph;
	const struct code *code;
	bool *is_target;	/* by instruction, as are the next two */
	uint32_t *block_of;
	uint32_t *dispatch_of;	/* plus 1, or 0 */
	uint32_t first_dispatch;	/* a block */
	bool has_unknown_jumps;

	ARRAY(struct dispatch) dispatches;
	ARRAY(uint32_t) cases;
};

static uint32_t next_of(const struct listing *listing, size_t at)
{
	uint64_t end = insn_end(&listing->items[at]);

	if (at + 1 < listing->count && listing->items[at + 1].address == end)
		return (uint32_t)at + 1;
	return listing_find(listing, end);
}

static uint32_t target_of(const struct listing *listing, const struct insn *insn)
{
	return insn->flow == FLOW_BRANCH || insn->flow == FLOW_JUMP ?
	       listing_find(listing, insn->target) : NO_INDEX;
}

static bool is_tail_call(const struct listing *listing, size_t at)
{
	const struct insn *jump = &listing->items[at];

	for (size_t i = 1; i <= EPILOGUE_REACH && i <= at && (jump - i)->flow == FLOW_NEXT; i++) {
		if ((jump - i)->operation == OP_POP)
			return true;
	}
	return jump->loads && !linear_regs(&jump->place);
}

/* A table without a known length ends at the next, or at an entry that leads to no instruction. */
static void read_cases(struct builder *builder, struct dispatch *dispatch,
		       const struct idmap *tables)
{
	const struct listing *listing = &builder->graph->listing;
	const struct jump_table *table = &dispatch->table;
	size_t size = table->is_relative ? 4 : builder->code->word;

	dispatch->first = builder->cases.count;
	for (uint64_t i = 0; i < table->count; i++) {
		uint32_t target = jump_table_target(table, builder->code, listing, i);

		if (builder->cases.count > CASES_PER_INSN * listing->count + SPARE_CASES ||
		    (i && idmap_has(tables, table->address + i * size, 0)))
			break;
		/* A case may be in a cold part that never comes back, which is not listed. */
		if (target == NO_INDEX && !table->is_counted)
			break;
		*array_push(&builder->cases) = target;
		if (target != NO_INDEX)
			builder->is_target[target] = true;
	}
	dispatch->count = builder->cases.count - dispatch->first;
}

static void find_targets(struct builder *builder)
{
	const struct listing *listing = &builder->graph->listing;
	struct idmap __cleanup(idmap_free) tables = {};
	size_t budget = STEPS_PER_INSN * listing->count;

	for (uint32_t i = 0; i < listing->count; i++) {
		const struct insn *insn = &listing->items[i];
		uint32_t target = target_of(listing, insn), next = next_of(listing, i);
		struct jump_table table;

		if (target != NO_INDEX)
			builder->is_target[target] = true;
		if (insn->flow < FLOW_JUMP && next != NO_INDEX && next != i + 1)
			builder->is_target[next] = true;
		if (insn->flow != FLOW_INDIRECT ||
		    !jump_table_find(&table, builder->code, listing, i, &budget))
			continue;
		builder->dispatch_of[i] = idmap_get(&tables, table.address, 0) + 1;
		if (builder->dispatch_of[i] > builder->dispatches.count)
			*array_push(&builder->dispatches) = (struct dispatch){ .table = table };
	}
	array_for_each(dispatch, &builder->dispatches)
		read_cases(builder, dispatch, &tables);
}

static void split_blocks(struct builder *builder)
{
	struct graph *graph = builder->graph;
	struct block *block = NULL;

	for (uint32_t i = 0; i < graph->listing.count; i++) {
		const struct insn *insn = &graph->listing.items[i];
		bool follows = block && block->end == insn->address;
		bool is_entered = builder->is_target[i] ||
				  (follows && block->flow < FLOW_JUMP && !block->is_padding);
		bool is_padding = !is_entered &&
				  (insn->operation == OP_NOP || insn->flow == FLOW_STOP);

		if (!follows || builder->is_target[i] || block->flow > FLOW_CALL ||
		    block->is_padding != is_padding) {
			block = array_push(&graph->blocks);
			*block = (struct block){ .start = insn->address, .first = i,
						 .loop = NO_INDEX, .is_padding = is_padding };
		}
		block->last = insn->address;
		block->end = insn_end(insn);
		block->flow = insn->flow;
		block->count++;
		builder->block_of[i] = (uint32_t)graph->blocks.count - 1;
	}
}

static void add_edge(struct builder *builder, uint32_t insn)
{
	if (insn != NO_INDEX)
		*array_push(&builder->graph->edges) = builder->block_of[insn];
}

/* The empty blocks are one for each table, one for other functions, and one for unknown jumps. */
static void link_block(struct builder *builder, struct block *block)
{
	struct graph *graph = builder->graph;
	uint32_t last = block->first + block->count - 1, dispatch = builder->dispatch_of[last];
	uint32_t outside = builder->first_dispatch + (uint32_t)builder->dispatches.count;
	uint32_t target = target_of(&graph->listing, &graph->listing.items[last]);

	block->edge = (uint32_t)graph->edges.count;
	if (block->flow < FLOW_JUMP && !block->is_padding)
		add_edge(builder, next_of(&graph->listing, last));
	add_edge(builder, target);
	if (block->flow == FLOW_BRANCH && target == NO_INDEX) {
		*array_push(&graph->edges) = outside;
	} else if (dispatch) {
		*array_push(&graph->edges) = builder->first_dispatch + dispatch - 1;
	} else if (block->flow == FLOW_INDIRECT && !is_tail_call(&graph->listing, last)) {
		*array_push(&graph->edges) = outside + 1;
		builder->has_unknown_jumps = true;
	}
	block->nr_edges = (uint32_t)graph->edges.count - block->edge;
}

static void add_empty_block(struct graph *graph, size_t first_edge)
{
	*array_push(&graph->blocks) = (struct block){
		.start = CODE_NOWHERE, .end = CODE_NOWHERE, .loop = NO_INDEX, .flow = FLOW_INDIRECT,
		.edge = (uint32_t)first_edge,
		.nr_edges = (uint32_t)(graph->edges.count - first_edge),
	};
}

/* A jump whose table was not found may lead to any block that nothing else leads to. */
static void link_orphans(struct builder *builder)
{
	struct graph *graph = builder->graph;
	bool __autofree *is_entered = xcalloc(graph->blocks.count + 1, sizeof(*is_entered));
	size_t first = graph->edges.count;

	array_for_each(to, &graph->edges)
		is_entered[*to] = true;
	for (uint32_t i = 0; i < builder->first_dispatch; i++) {
		if (!is_entered[i] && i != graph->entry && !graph->blocks.items[i].is_padding)
			*array_push(&graph->edges) = i;
	}
	add_empty_block(graph, first);
}

void graph_build(struct graph *graph, const struct code *code, uint64_t entry)
{
	size_t count = graph->listing.count;
	uint32_t first = listing_find(&graph->listing, entry);
	struct builder builder = {
		.graph = graph,
		.code = code,
		.is_target = xcalloc(count, sizeof(bool)),
		.block_of = xcalloc(count, sizeof(uint32_t)),
		.dispatch_of = xcalloc(count, sizeof(uint32_t)),
	};

	array_reserve(&graph->edges, count / 2);
	if (first != NO_INDEX)
		builder.is_target[first] = true;
	find_targets(&builder);
	split_blocks(&builder);
	graph->entry = first == NO_INDEX ? NO_INDEX : builder.block_of[first];
	builder.first_dispatch = (uint32_t)graph->blocks.count;
	array_for_each(block, &graph->blocks)
		link_block(&builder, block);
	array_for_each(dispatch, &builder.dispatches) {
		size_t first_edge = graph->edges.count;

		for (size_t i = 0; i < dispatch->count; i++)
			add_edge(&builder, builder.cases.items[dispatch->first + i]);
		add_empty_block(graph, first_edge);
	}
	add_empty_block(graph, graph->edges.count);
	if (builder.has_unknown_jumps)
		link_orphans(&builder);
	free(builder.is_target);
	free(builder.block_of);
	free(builder.dispatch_of);
	free(builder.dispatches.items);
	free(builder.cases.items);
}

void graph_free(struct graph *graph)
{
	free(graph->listing.items);
	free(graph->blocks.items);
	free(graph->edges.items);
}

uint32_t graph_block_at(const struct graph *graph, uint64_t address)
{
	const struct block *blocks = graph->blocks.items;
	size_t after = partition_point(i, graph->blocks.count, blocks[i].start <= address);

	return after && address < blocks[after - 1].end ? (uint32_t)after - 1 : NO_INDEX;
}
