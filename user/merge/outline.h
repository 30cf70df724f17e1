/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a module has symbols, and where it has locations without one. A file's symbols are right
 * only for its own locations, so this is what decides whether two files' can be put together.
 */
#ifndef SEP_MERGE_OUTLINE_H
#define SEP_MERGE_OUTLINE_H

#include "base/array.h"
#include "tb7/format.h"

struct outline_mark {
	uint64_t start, size;
	uint64_t reach;		/* from @start to its furthest location */
	uint64_t content;	/* 0 for a location without a symbol */
	uint32_t symbol;	/* counts those of its own outline, from 0 */
	bool is_new;		/* a symbol that the last join added to the other outline */
};

TAGGED_ARRAY(outline, struct outline_mark);

/* To build one, add all its symbols, then its locations, and sort it. */
void outline_add_symbol(struct outline *outline, const struct tb7_symbol *symbol);
void outline_reach(struct outline *outline, size_t symbol, uint64_t offset);
void outline_add_unnamed(struct outline *outline, uint64_t offset);
void outline_sort(struct outline *outline);

/* Adds @own, moved by @slide, to @shared; unless a location of either would change its symbol. */
bool outline_join(struct outline *shared, struct outline *own, uint64_t slide);

#endif
