/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An exported function that ends by jumping to another leaves no frame. In a stripped library the
 * stack then has no name for either, as in libgomp's barriers and locks. This finds such jumps in
 * the library's file, if that is still to be had.
 */
#ifndef SEP_PROFILE_TAIL_CALLS_H
#define SEP_PROFILE_TAIL_CALLS_H

#include "base/idmap.h"
#include "profile/profile.h"

struct tail_call {
	uint64_t target;	/* the offset of the function that is jumped to */
	char name[56];		/* of the exported one */
};

/* All zeroes but for @is_wanted is empty. */
struct tail_calls {
	bool (*is_wanted)(const char *name);
	struct idmap files;

	ARRAY(struct tail_call *) lists;	/* by number in @files; by target, and then 0 */
};

/* The first that leads to the function at @location, or NULL. */
const struct tail_call *tail_calls_to(struct tail_calls *calls, const struct profile *profile,
				      uint32_t location);

static inline const struct tail_call *tail_calls_next(const struct tail_call *call)
{
	return call[1].target == call->target ? call + 1 : NULL;
}

void tail_calls_free(struct tail_calls *calls);

#endif
