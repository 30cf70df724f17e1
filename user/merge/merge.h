/* SPDX-License-Identifier: GPL-2.0 */
/* Several result files as one. */
#ifndef SEP_MERGE_MERGE_H
#define SEP_MERGE_MERGE_H

#include "profile/profile.h"

/*
 * Writes to @out one complete file with the metadata and samples of all @profiles, which are from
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

/* How two consecutive segments of one collection are joined. */
struct merge_boundary {
	/*
	 * Whether the task last sampled at @before is the same as the task with its ids that is
	 * first sampled at @after, in the later segment. @tid is 0 for a process.
	 */
	bool (*is_same)(const void *context, uint32_t pid, uint32_t tid, uint64_t before,
			uint64_t after);
	const void *context;
	/* Anything older than this is left out. It is 0 only if they hold the whole collection. */
	uint64_t from;
};

/* With a @boundary, merge_profiles() for one or two segments, from profile_load(). */
int merge_segments(struct profile *const *profiles, size_t count,
		   const struct merge_boundary *boundary, int out, struct error *err);

#endif
