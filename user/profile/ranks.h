/* SPDX-License-Identifier: GPL-2.0 */
/* The ranks of a parallel job among a profile's processes. */
#ifndef SEP_PROFILE_RANKS_H
#define SEP_PROFILE_RANKS_H

#include "profile/profile.h"

/* How many ranges of ranks a message lists. */
#define RANKS_MOST_LISTED 16

bool profile_has_ranks(const struct profile *profile);

/* Sets @matched for the threads of the ranks in @list, such as "0-3,8". False if there are none. */
bool ranks_find_threads(const struct profile *profile, const char *list, bool *matched);
/* The error for that case. Its message begins with @origin. */
int ranks_refuse(const struct profile *profile, const char *list, const char *origin,
		 struct error *err);

#endif
