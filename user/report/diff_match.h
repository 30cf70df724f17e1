/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides which functions of two profiles are the same. Their labels are not enough: a name can be
 * ambiguous in only one build, and some labels depend on which functions were sampled.
 */
#ifndef SEP_REPORT_DIFF_MATCH_H
#define SEP_REPORT_DIFF_MATCH_H

#include "base/idmap.h"
#include "profile/profile.h"

struct pairing {
	struct idmap texts;
	struct idmap unclear;		/* labels, with their detail, that are ambiguous */
	struct idmap origins;		/* labels with their origins */
};

/* Gives a script that is in both profiles one name, whatever namesakes it has in either. */
void pairing_name_scripts(struct profile *first, struct profile *second);

void pairing_init(struct pairing *pairing, struct profile *first, struct profile *second);
/* A label that a function has in both profiles, unique in its module. @profile owns it. */
const char *pairing_label(struct pairing *pairing, struct profile *profile, uint32_t index);
void pairing_free(struct pairing *pairing);

#endif
