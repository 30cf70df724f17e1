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

enum merge_relation {
	MERGE_APART,		/* no sample is in both */
	MERGE_FIRST_COVERS,	/* it has all that the second has */
	MERGE_SECOND_COVERS,
	MERGE_OVERLAP,		/* they share some samples, and each has its own */
};

/* An enum merge_relation, or -1. */
int merge_compare(struct profile *first, struct profile *second, struct error *err);

/* Two consecutive segments of one collection. */
struct merge_joint {
	/*
	 * Whether a task that was last sampled at @before is the one that has its ids,
	 * and is first sampled at @after, in the later segment. @tid is 0 for a process.
	 */
	bool (*is_same)(const void *context, uint32_t pid, uint32_t tid, uint64_t before,
			uint64_t after);
	const void *context;
	/* What is older is left out. It is 0 only if they hold the whole collection. */
	uint64_t from;
};

/* merge_profiles() for one or two segments, from profile_load(). */
int merge_segments(struct profile *const *profiles, size_t count, const struct merge_joint *joint,
		   int out, struct error *err);

#endif
