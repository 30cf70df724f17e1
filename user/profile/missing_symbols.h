/* SPDX-License-Identifier: GPL-2.0 */
/* Which modules lack symbols, and what would supply them. It depends on the file alone. */
#ifndef SEP_PROFILE_LACKING_H
#define SEP_PROFILE_LACKING_H

#include "profile/profile.h"

#define NAMING_UNTRIED (-1)

struct lack {
	uint32_t module;
	const char *reason;	/* "unidentified", "missing", "unreadable" or "stripped" */
	const char *remedy;	/* whole sentences */
};

/* The run was killed or had -no-auto-finalize, and has not been finalized to its end. */
bool names_were_put_off(const struct profile *profile);

/* By module, the last enum tb7_naming_result or NAMING_UNTRIED. To be freed. */
int *names_results(const struct profile *profile);

/* The rows of files that were sampled and have no full table of symbols. To be freed. */
struct lack *names_lacking(const struct profile *profile, size_t *count);

#endif
