/* SPDX-License-Identifier: GPL-2.0 */
/* The moments at which the number of busy CPUs changes, in bounded memory. */
#ifndef SEP_REPORT_ANALYSIS_BUSY_EDGES_H
#define SEP_REPORT_ANALYSIS_BUSY_EDGES_H

#include "base/array.h"

struct busy_edge {
	uint64_t time;
	int change;
};

/* One that is all zeroes is empty; free(edges.items) ends it. */
struct busy_edges {
	struct busy_edge *items;
	size_t count, capacity;
	uint64_t grid_mask;	/* times are rounded up to a multiple of this plus 1 */
};

void busy_edges_add(struct busy_edges *edges, uint64_t start, uint64_t end);
/* Puts them in order. None will be after @end. */
void busy_edges_finish(struct busy_edges *edges, uint64_t end);

#endif
