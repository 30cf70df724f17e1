/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a cost differs between two sets of runs by more than noise: that of sampling, and the
 * spread between runs. docs/diff.md has the method.
 */
#ifndef SEP_REPORT_DIFF_NOISE_H
#define SEP_REPORT_DIFF_NOISE_H

#include <stdbool.h>
#include <stdint.h>

enum side { BEFORE, AFTER, NR_SIDES };

/* What is the same for every cost of a comparison. */
struct experiment {
	double nr_runs[NR_SIDES];
	double exposure[NR_SIDES];	/* the samples that a cost of 1 in each run gives */
	double largest_unit;		/* the most that one sample stands for */
	bool alternates;		/* the sides took turns, so both met the same machine */
};

/* One cost over the runs of a side. */
struct cost {
	uint64_t samples;
	double mean;
	double logs, squares;		/* sums of its logarithms, and of their squares */
};

/* Adds a run, in which one sample stands for @unit. One without samples need not be added. */
void cost_add(struct cost *cost, const struct experiment *experiment, enum side side,
	      uint64_t samples, double unit);

/* The chance of so large a difference, either way, if the program did not change. */
double noise_chance(const struct experiment *experiment, const struct cost costs[NR_SIDES]);

/* The same for a total, whose error of sampling has the relative variance @sampling in a run. */
double noise_chance_of_total(const struct experiment *experiment,
			     const struct cost costs[NR_SIDES], double sampling);

/* The ratio of after to before at which that chance would be @chance. */
double noise_ratio_of_total(const struct experiment *experiment, const struct cost costs[NR_SIDES],
			    double sampling, double chance);

#endif
