/* SPDX-License-Identifier: GPL-2.0 */
/* The functions whose calls are more than calls. */
#ifndef SEP_LOOPS_CALLEES_H
#define SEP_LOOPS_CALLEES_H

#include "loops/listing.h"

enum callee_kind {
	CALLEE_PLAIN,
	CALLEE_NEVER_RETURNS,	/* so what follows the call is other code altogether */
	CALLEE_VECTOR,		/* of a library such as libmvec: it computes on a whole vector */
};

/* @symbol may end in "@plt". */
enum callee_kind callee_by_name(const char *symbol);
/* A short function never returns if it has no way out but calls. */
enum callee_kind callee_by_code(const struct code *code, struct code_range range);

/* Makes the instruction @call say what its callee does. */
void callee_apply(struct insn *call, enum callee_kind kind);

#endif
