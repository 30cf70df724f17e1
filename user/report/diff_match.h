/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides which functions of several runs are the same. Their labels are not enough: a name can be
 * ambiguous in only one build, and some labels depend on which functions were sampled.
 */
#ifndef SEP_REPORT_DIFF_MATCH_H
#define SEP_REPORT_DIFF_MATCH_H

#include "base/idmap.h"
#include "report/context.h"

struct pairing {
	const struct comparison *comparison;
	struct idmap texts;
	struct idmap unclear;		/* labels, with their detail, that are ambiguous */
	struct idmap origins;		/* labels with their origins */
	struct idmap modules;		/* names, with whether they are of a run after */
	struct idmap shared_names;	/* labels that several unpaired modules of a run have */
	struct idmap keys;
};

/* Also gives a script one name in all runs, whatever namesakes it has in any. */
void pairing_init(struct pairing *pairing, const struct comparison *comparison);
/*
 * A number, from 0 in the order of asking, that @function of the run @run has in every run. So it
 * has *@label, which is unique in its module, and which the run's profile owns.
 */
uint32_t pairing_key(struct pairing *pairing, size_t run, uint32_t function, const char **label);
void pairing_free(struct pairing *pairing);

#endif
