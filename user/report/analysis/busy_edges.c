// SPDX-License-Identifier: GPL-2.0
/*
 * When there are too many edges, they move up to the points of a grid, where they add up. The
 * number of busy CPUs at those points stays exact, so it is then sampled, and without a bias.
 */
#include "report/analysis/busy_edges.h"

#include <sys/param.h>

#define MAX_EDGES	(1U << 22)
#define MAX_POINTS	(1U << 20)

static int compare_edges(const void *left, const void *right)
{
	const struct busy_edge *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: b->change - a->change;
}

/* They are in order. */
static void move_to_grid(struct busy_edges *edges, uint64_t end)
{
	size_t kept = 0;

	array_for_each(edge, edges) {
		uint64_t time = ((edge->time - 1) | edges->grid_mask) + 1;

		time = time < edge->time ? end : MIN(time, end);
		if (kept && edges->items[kept - 1].time == time)
			edges->items[kept - 1].change += edge->change;
		else
			edges->items[kept++] = (struct busy_edge){ time, edge->change };
	}
	edges->count = kept;
}

void busy_edges_add(struct busy_edges *edges, uint64_t start, uint64_t end)
{
	if (edges->count >= MAX_EDGES) {
		busy_edges_finish(edges, UINT64_MAX);
		while (edges->count > MAX_POINTS) {
			edges->grid_mask = edges->grid_mask << 1 | 1;
			move_to_grid(edges, UINT64_MAX);
		}
	}
	*array_push(edges) = (struct busy_edge){ start, 1 };
	*array_push(edges) = (struct busy_edge){ end, -1 };
}

void busy_edges_finish(struct busy_edges *edges, uint64_t end)
{
	array_sort(edges->items, edges->count, sizeof(*edges->items), compare_edges);
	move_to_grid(edges, end);
}
