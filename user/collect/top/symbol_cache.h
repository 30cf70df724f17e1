/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills a histogram's cache of symbols. A module's file is read only when code in it that has no
 * symbol yet turns hot. A child does that, so that a slow file holds up neither rings nor keys.
 */
#ifndef SEP_COLLECT_TOP_SYMBOL_CACHE_H
#define SEP_COLLECT_TOP_SYMBOL_CACHE_H

#include "collect/segment.h"
#include "collect/top/histogram.h"

struct symbol_cache {
	struct kallsyms *kallsyms;	/* once the kernel has been hot */
	pid_t child;			/* 0 unless one is at work */
	int answers;			/* the child's rows, as a file in memory */
};

/* After top_histogram_group(): whether the function at @location has yet to be looked up. */
bool symbol_cache_lacks(const struct top_histogram *histogram, const struct top_location *location);

/* Likewise. Starts a child if any such code is hot, or with @all if there is any at all. */
int symbol_cache_request(struct symbol_cache *cache, struct top_histogram *histogram,
			 struct segment *segment, bool all, struct error *err);
/* True once no child is at work. What it has found is then in @histogram, grouped anew. */
bool symbol_cache_poll(struct symbol_cache *cache, struct top_histogram *histogram, bool wait);
void symbol_cache_free(struct symbol_cache *cache);

#endif
