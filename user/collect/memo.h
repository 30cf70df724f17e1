/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that sep -top has met, so that it need not read symbol tables for every screen. */
#ifndef SEP_COLLECT_MEMO_H
#define SEP_COLLECT_MEMO_H

#include "profile/profile.h"

/* The name of code that was too cold to be worth looking up. */
#define MEMO_COLD "\1"

struct memo_entry {
	uint64_t module;	/* a hash of what identifies it */
	uint64_t start, size;
	char *name, *owner;	/* NULL for a byte that has no name */
	char *origin, *others;	/* these and the rest are as in a row of symbols */
	uint64_t flags, nr_others;
};

struct memo {
	ARRAY(struct memo_entry) entries;	/* by module, then start */
};

/*
 * Appends to the unfinished file @fd the names of each module in which nothing new
 * is hot, which finishing then leaves alone. With @exact, anything sampled is hot.
 */
int memo_apply(const struct memo *memo, int fd, bool exact, struct error *err);
/* @profile is from profile_open(). */
void memo_learn(struct memo *memo, const struct profile *profile);
void memo_free(struct memo *memo);

#endif
