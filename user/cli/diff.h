/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the runs that the report diff compares. */
#ifndef SEP_CLI_DIFF_H
#define SEP_CLI_DIFF_H

#include "cli/open_profile.h"
#include "report/context.h"

struct diff_runs {
	struct comparison comparison;
	struct reading *readings;	/* one for each of its runs */
};

/* Makes @view that of their comparison. Close @runs even if this fails. */
int diff_runs_open(struct diff_runs *runs, const struct options *options, struct view *view,
		   struct error *err);
void diff_runs_close(struct diff_runs *runs);

#endif
