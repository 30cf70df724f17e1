/* SPDX-License-Identifier: GPL-2.0 */
/* The table of functions and lines that Go's runtime needs, and so no stripping removes. */
#ifndef SEP_SYMBOLS_GOLANG_H
#define SEP_SYMBOLS_GOLANG_H

#include "symbols/elf.h"
#include "symbols/query.h"

struct golang {
	const struct golang_layout *layout;
	uint64_t text;			/* what functions' addresses count from */
	uint64_t nr_functions;
	struct bytes names, units, files, programs, functions;
	struct bytes function_data;	/* empty if it could not be found */
};

/* False unless @image has a table of Go 1.18 or later. */
bool golang_load(struct golang *go, const struct image *image);
void golang_search(const struct golang *go, const struct symbol_query *query);
void golang_search_lines(const struct golang *go, const struct line_query *query);

#endif
