/* SPDX-License-Identifier: GPL-2.0 */
/* The control-flow graph of one function. */
#ifndef SEP_LOOPS_GRAPH_H
#define SEP_LOOPS_GRAPH_H

#include "loops/listing.h"

/* Those without instructions come last. They stand for indirect jumps, and for other functions. */
struct block {
	uint64_t start, end;
	uint64_t last;			/* the address of its last instruction */
	uint32_t first, count;		/* in the listing */
	uint32_t edge, nr_edges;	/* its successors, in @edges */
	uint32_t loop;			/* the innermost, or NO_INDEX: see nest.h */
	uint32_t rank;			/* in the nest's order */
	uint8_t flow;			/* of its last instruction */
	bool is_padding;		/* no-ops that nothing leads to */
};

struct graph {
	struct listing listing;
	uint32_t entry;			/* a block, or NO_INDEX */

	ARRAY(struct block) blocks;	/* by address */
	ARRAY(uint32_t) edges;
};

/* From graph->listing, after callee_apply(). */
void graph_build(struct graph *graph, const struct code *code, uint64_t entry);
void graph_free(struct graph *graph);

/* The block that has the byte at @address, or NO_INDEX. It needs no listing. */
uint32_t graph_block_at(const struct graph *graph, uint64_t address);

#define for_each_successor(to, graph, block)					\
	for (const uint32_t *to = (graph)->edges.items + (block)->edge;		\
	     (to) < (graph)->edges.items + (block)->edge + (block)->nr_edges; (to)++)

#define for_each_insn(insn, graph, block)					\
	for (const struct insn *insn = (graph)->listing.items + (block)->first;	\
	     (insn) < (graph)->listing.items + (block)->first + (block)->count; (insn)++)

#endif
