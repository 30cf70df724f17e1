/* SPDX-License-Identifier: GPL-2.0 */
/* Puts together the loops that a compiler made of one loop of the source. */
#ifndef SEP_LOOPS_PARTS_H
#define SEP_LOOPS_PARTS_H

#include "loops/place.h"
#include "loops/shape.h"

enum part_role {
	PART_BODY,
	PART_PEEL,
	PART_REMAINDER,
	PART_VERSION,		/* runs in place of the body, or is a path through it */
	PART_SCALAR_VERSION,	/* the same, if it is scalar and the body is not */
};

/* One for each loop of a nest. */
struct part {
	uint64_t self;			/* the caller's: its samples */
	struct line_stack place;	/* it ends with the loop's own line; empty if unknown */
	uint32_t body;			/* the loop that stands for the source loop */
	enum part_role role;
};

/* @lines is by instruction. */
void parts_find(struct part *parts, const struct nest *nest, const struct shape *shapes,
		const struct line_stack *lines);

#endif
