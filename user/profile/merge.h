/* SPDX-License-Identifier: GPL-2.0 */
/* Several result files as one. */
#ifndef SEP_PROFILE_MERGE_H
#define SEP_PROFILE_MERGE_H

#include "profile/profile.h"

/* Writes to @out one whole file with the facts and samples of all @profiles, from profile_open(). */
int merge_profiles(struct profile *const *profiles, size_t count, int out, struct error *err);

#endif
