/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the statements that begin loops in source text, of any language that indents its blocks. */
#ifndef SEP_LOOPS_STATEMENTS_H
#define SEP_LOOPS_STATEMENTS_H

#include "base/util.h"

/* Line 1 is item 0. */
struct source_lines {
	const char *const *items;
	size_t count;
};

/* How many loops begin on @line, or end there in a "while". */
unsigned int statements_on(struct source_lines source, uint32_t line);
/* The line of the nearest loop around @line, or 0. */
uint32_t statement_around(struct source_lines source, uint32_t line);

#endif
