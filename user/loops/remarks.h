/* SPDX-License-Identifier: GPL-2.0 */
/* What the compiler said about a loop, from the optimization record that its build left. */
#ifndef SEP_LOOPS_REMARKS_H
#define SEP_LOOPS_REMARKS_H

#include "base/bytes.h"
#include "tb7/format.h"

struct remark_query {
	const struct tb7_module *module;	/* must last until remarks_close() */
	const char *symbol;	/* of the function that has the loop's code, still mangled */
	uint64_t offset;	/* of that function in the module */
	struct bytes code;	/* all of that function */

	const char *file;	/* as the debug information has it */
	uint32_t line;
	/*
	 * The other lines of @file that an innermost loop has code of, if any. gcc places a loop at
	 * its exit test, which need not be on its first line.
	 */
	const uint32_t *other_lines;
	size_t nr_other_lines;
	bool is_vector;		/* decides between copies of the loop that fared differently */
};

/* The texts last until remarks_close(). They come from a file, and are not escaped. */
struct remark {
	const char *compiler;	/* "gcc" or "clang" */
	const char *record;	/* its path */
	const char *text;	/* the compiler's own words, on one line */
	bool is_vectorized;
};

struct remarks;

/* @search_dirs ends in NULL, or is NULL. Nothing is read before the first query. */
struct remarks *remarks_open(const char *const *search_dirs);
/* False unless a record that is known to be of this very code has the loop. */
bool remarks_find(struct remarks *remarks, const struct remark_query *query, struct remark *remark);
void remarks_close(struct remarks *remarks);

#endif
