/* SPDX-License-Identifier: GPL-2.0 */
/* Several result files as one. */
#ifndef SEP_PROFILE_MERGE_H
#define SEP_PROFILE_MERGE_H

#include "profile/profile.h"

/*
 * Writes to @out one whole file with the facts and samples of all @profiles, from
 * profile_open(). Messages number them from 1.
 */
int merge_profiles(struct profile *const *profiles, size_t count, int out, struct error *err);

/*
 * The same for consecutive segments of one collection, leaving out what came
 * before the time @from. That is 0 only if they hold the whole collection, and
 * all of it is wanted.
 */
int merge_segments(struct profile *const *profiles, size_t count, uint64_t from, int out,
		   struct error *err);

#endif
