/* SPDX-License-Identifier: GPL-2.0 */
/* What each rank of a job spent, and how each function's share varies over the ranks. */
#ifndef SEP_REPORT_RANK_TOTALS_H
#define SEP_REPORT_RANK_TOTALS_H

#include "base/ranges.h"
#include "report/context.h"

/* Amounts are as in sample_amount(), and ranks as in struct tb7_process. */
struct rank_total {
	uint32_t rank;
	const char *host;
	uint64_t own, mpi;
	uint64_t inferred;	/* the part of both that has no certain side */
	uint64_t samples;
};

/* Of one amount over all the ranks. A tie goes to the lower rank. */
struct spread {
	uint32_t function;
	bool in_mpi;
	uint32_t nr_ranks;	/* in which it is not 0 */
	uint32_t least_rank, most_rank;
	uint64_t least, most, sum;
};

TAGGED_ARRAY(spreads, struct spread);

struct rank_totals {
	const char *job;
	uint64_t job_size;
	const char *other_job;	/* one of those that are left out, or NULL */
	struct ranges missing;

	ARRAY(struct rank_total) ranks;	/* ascending */
	struct spread own, mpi;
	/* By their most, descending. A function of the system's can have a row for each side. */
	struct spreads functions;
	struct spreads calls;	/* of MPI, with their callees */
};

/* Of the last job that has samples. @view is open with HISTOGRAM_PROCESS. */
int rank_totals_find(struct rank_totals *totals, struct view *view, struct error *err);
void rank_totals_free(struct rank_totals *totals);

#endif
