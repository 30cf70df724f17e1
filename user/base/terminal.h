/* SPDX-License-Identifier: GPL-2.0 */
/* The size of a terminal, and the width of text on one. */
#ifndef SEP_BASE_TERMINAL_H
#define SEP_BASE_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

/* All zeroes for what is not a terminal. */
struct terminal {
	size_t columns, lines;
	bool colour;
};

struct terminal terminal_of(FILE *out);

/* The columns that @text, from text_escape(), takes. */
size_t terminal_width(const char *text);
/* How many of its bytes fit in @columns. */
size_t terminal_fit(const char *text, size_t columns);

#endif
