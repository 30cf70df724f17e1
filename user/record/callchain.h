/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a sample's call chain into rows of frames, which chains with the same callers share. */
#ifndef SEP_RECORD_CALLCHAIN_H
#define SEP_RECORD_CALLCHAIN_H

#include "record/user_stack.h"

struct callchain {
	struct resolver *resolver;
	struct rowcache frames;	/* by path and depth */
	uint64_t seed;
	struct unwinder unwinder;

	ARRAY(uint64_t) paths;	/* for each frame at hand, a hash of it and its callers */
};

void callchain_init(struct callchain *callchain, struct resolver *resolver);
void callchain_free(struct callchain *callchain);

/*
 * Sets the frame of @row, and TB7_SAMPLE_CUT if that is so. @copy is the
 * sample's user stack, which is whole, or NULL.
 */
void callchain_resolve(struct callchain *callchain, struct process *process,
		       const struct sep_sample *sample, const struct sep_user_stack *copy,
		       struct tb7_sample *row);

#endif
