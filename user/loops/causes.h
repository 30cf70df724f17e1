/* SPDX-License-Identifier: GPL-2.0 */
/* What in a loop's instructions stands in the way of vectors. */
#ifndef SEP_LOOPS_CAUSES_H
#define SEP_LOOPS_CAUSES_H

#include "loops/induction.h"

/* The weightier come first. */
enum cause {
	CAUSE_DISPATCH,
	CAUSE_UNOPTIMIZED,
	CAUSE_OUTER,
	CAUSE_CALL,
	CAUSE_ATOMIC,
	CAUSE_X87,
	CAUSE_REGISTER_DEPENDENCE,
	CAUSE_MEMORY_DEPENDENCE,
	CAUSE_EARLY_EXIT,
	CAUSE_INDIRECT,
	CAUSE_DIVISION,
	CAUSE_BRANCHES,
	CAUSE_STRIDED,
	CAUSE_REDUCTION,
	/* The rest are not seen in one loop's instructions. */
	CAUSE_SCALAR_PART,
	CAUSE_NOT_VECTORIZED,
	CAUSE_MARCH,
	CAUSE_PREFERRED_WIDTH,
	NR_CAUSES,
};

#define CAUSE_BIT(cause) (1U << (cause))

struct causes {
	uint32_t bits;
	uint64_t stride;	/* with CAUSE_STRIDED: in bytes, or 0 if it is a variable */
	bool stores_indirectly;	/* so two iterations may store to one place */
};

struct causes causes_find(const struct nest *nest, uint32_t loop,
			  const struct induction *induction);

#endif
