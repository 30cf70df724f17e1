/* SPDX-License-Identifier: GPL-2.0 */
/* The loops of a control-flow graph, and their nesting. */
#ifndef SEP_LOOPS_NEST_H
#define SEP_LOOPS_NEST_H

#include "loops/graph.h"

#define MAX_LOOP_DEPTH 32	/* a deeper loop is taken as part of the one around it */

struct loop {
	uint32_t header;	/* a block */
	uint32_t parent;	/* or NO_INDEX */
	uint32_t depth;		/* from 1 */
	/* Its blocks in @order, with those of the loops inside it. */
	uint32_t first, count;
	bool has_inner;
};

struct nest {
	struct graph graph;
	/* The blocks. An edge leads to a later one, unless it leads to the header of a loop. */
	uint32_t *order;

	ARRAY(struct loop) loops;	/* each after its parent */
};

/* From nest->graph, whose blocks it gives their loops. */
void nest_find(struct nest *nest);
void nest_free(struct nest *nest);

/* Whether @inner, which may be NO_INDEX, is @loop or is inside it. */
static inline bool nest_within(const struct nest *nest, uint32_t inner, uint32_t loop)
{
	const struct loop *loops = nest->loops.items;

	return inner != NO_INDEX && loops[inner].first - loops[loop].first < loops[loop].count;
}

static inline bool loop_has_block(const struct nest *nest, uint32_t loop, uint32_t block)
{
	return nest_within(nest, nest->graph.blocks.items[block].loop, loop);
}

static inline const struct block *nest_block(const struct nest *nest, uint32_t rank)
{
	return rank < nest->graph.blocks.count ? &nest->graph.blocks.items[nest->order[rank]] :
						 NULL;
}

/* From its header on, with the blocks of inner loops. */
#define for_each_block(block, nest, index)						\
	for (const struct block *block = nest_block(nest, (nest)->loops.items[index].first);	\
	     (block) && nest_within(nest, (block)->loop, index);			\
	     (block) = nest_block(nest, (block)->rank + 1))

/* Replaces @insns with those of @loop that are in no inner loop, in order, but for no-ops. */
TAGGED_ARRAY(insn_list, const struct insn *);
void loop_list_insns(const struct nest *nest, uint32_t loop, struct insn_list *insns);

#endif
