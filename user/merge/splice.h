/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joins consecutive segments of a collection into one unfinished file while the last still
 * grows. Unlike merge_segments() it reads each chunk once, and cuts nothing off.
 */
#ifndef SEP_MERGE_SPLICE_H
#define SEP_MERGE_SPLICE_H

#include "merge/merge.h"

struct splice;

struct splice_input {
	int fd;
	uint64_t end;		/* it is up to date to this time */
	bool closed;		/* a pause at @end only closes its off-CPU intervals */
	const struct merge_boundary *boundary;	/* with the segment before it, or NULL */
};

/* @out stays the caller's. With @rebased, totals count from the first segment's first flush. */
struct splice *splice_new(int out, bool rebased);
void splice_free(struct splice *splice);

/* Copies what is new in the current segment. 0, -1, or 1 if the time @until came first. */
int splice_copy(struct splice *splice, const struct splice_input *input, uint64_t until,
		struct error *err);
/* The current segment has been copied whole, and the next one follows. */
void splice_next(struct splice *splice);

#endif
