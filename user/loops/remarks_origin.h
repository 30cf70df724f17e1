/* SPDX-License-Identifier: GPL-2.0 */
/* Decides whether a record was written when a function was compiled. */
#ifndef SEP_LOOPS_REMARKS_ORIGIN_H
#define SEP_LOOPS_REMARKS_ORIGIN_H

#include "loops/remarks.h"
#include "loops/remarks_search.h"
#include "loops/remarks_units.h"

enum record_origin {
	ORIGIN_OTHER,	/* another build or another file, or it cannot be told */
	ORIGIN_LIKELY,	/* nothing speaks against it, but its object file is gone */
	ORIGIN_PROVEN,
};

struct origin_case {
	const struct remark_query *query;
	const struct build_unit *unit;
	const char *binary;	/* where the module was found */
	uint64_t *reserve_ns;	/* for the sandboxes */
};

/* Reads @file's entries, unless it is ruled out before. */
enum record_origin record_origin(struct record_file *file, const struct origin_case *the_case);

/* Whether a record's @function is the one that @symbol is, or is a part of. */
bool record_function_is(const char *function, const char *symbol);

#endif
