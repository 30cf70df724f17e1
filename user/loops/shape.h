/* SPDX-License-Identifier: GPL-2.0 */
/* What the instructions of one loop say about it. Those of inner loops do not count. */
#ifndef SEP_LOOPS_SHAPE_H
#define SEP_LOOPS_SHAPE_H

#include "loops/causes.h"

/* Numbers of instructions. One can be in several: an addition from memory is a load too. */
struct mix {
	uint32_t instructions, vector, loads, stores, arithmetic, divisions, gathers, scatters;
	uint32_t calls, branches;
};

struct shape {
	struct mix mix;
	enum isa isa;
	enum element element;
	unsigned int vector_bits;	/* 0 if it is scalar */
	uint32_t operations;		/* on the data: a bit for each enum operation */
	struct causes causes;
	uint64_t counters;		/* registers */
	uint64_t callee;		/* the target of its first direct call, or 0 */
	uint64_t advance;		/* the least stride of any access, in bytes; or 0 */
	bool loads_data, stores_data;	/* at addresses that change */
};

/* By loop, and to be freed. */
struct shape *shapes_find(const struct nest *nest);

#endif
