/* SPDX-License-Identifier: GPL-2.0 */
/* The top-down tree, and any other of Linux's formulas, for the run or a function of a file. */
#ifndef SEP_REPORT_ANALYSIS_TMA_VALUES_H
#define SEP_REPORT_ANALYSIS_TMA_VALUES_H

#include "metrics/tma_tree.h"
#include "report/analysis/turns.h"

struct tma_figure {
	double value;	/* percent, or outside the tree the formula's unit; NAN if unknown */
	double error;	/* its standard error from sampling, in the same unit */
	bool over;	/* it and all above it are over their thresholds */
};

struct tma_core {
	struct tma_tree tree;
	struct turns turns;
	bool guessed;	/* the file names no CPU, so level 1 is all that it can give */

	ARRAY(int) events;	/* by input: the file's event, or -1 */
};

struct tma_values {
	struct metric_values metrics;	/* its rows are what the functions below take */
	struct tma_core *cores;		/* one for each row of metrics.run */
	double seconds;
};

/* Call tma_values_free() afterwards, even if this fails. */
int tma_values_find(struct tma_values *values, struct view *view, struct error *err);
void tma_values_free(struct tma_values *values);

/* Whether the file has the events for level 1, on some type of core. */
bool tma_values_have_tree(const struct tma_values *values);

/*
 * The figure for a name as tma_tree_find() takes it: "retiring", "memory_bound", "dram_bound" or
 * "tma_info_system_gflops". It is unknown if the CPU or the file lacks it, or if @row has too few
 * samples for it.
 */
struct tma_figure tma_figure_named(struct tma_values *values, const struct metric_value *row,
				   const char *name);

static inline struct tma_tree *tma_tree_of(const struct tma_values *values,
					   const struct metric_value *row)
{
	return &values->cores[row->core_index].tree;
}

/* A figure for each node of @row's tree. To be freed. */
struct tma_figure *tma_figures(const struct tma_values *values, const struct metric_value *row);

/* Whether the file has all the events of a node of @row's tree. */
bool tma_is_collected(const struct tma_values *values, const struct metric_value *row,
		      const struct tma_node *node);

/*
 * From the node @from, or with -1 from the top, steps to the highest child that is over its
 * threshold for as long as there is one. Returns where that ends.
 */
int tma_follow(const struct tma_tree *tree, const struct tma_figure *figures, int from);

#endif
