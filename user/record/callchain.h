/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a sample's stack into rows of frames. */
#ifndef SEP_PROFILE_CALLERS_H
#define SEP_PROFILE_CALLERS_H

#include "unwind/walk.h"

struct callers {
	struct locator *locator;
	struct intern frames;	/* by path and depth */
	uint64_t seed;
	struct unwinder unwinder;

	ARRAY(uint64_t) paths;	/* for each frame at hand, a hash of it and its callers */
};

void callers_init(struct callers *callers, struct locator *locator);
void callers_free(struct callers *callers);

/*
 * Sets the frame of @row, and TB7_SAMPLE_CUT if that is so. @copy is the
 * sample's user stack, which is whole, or NULL.
 */
void callers_locate(struct callers *callers, struct process *process,
		    const struct sep_sample *sample, const struct sep_user_stack *copy,
		    struct tb7_sample *row);

#endif
