/* SPDX-License-Identifier: GPL-2.0 */
/* Puts together the loops that a compiler made of one loop of the source. */
#ifndef SEP_LOOPS_PARTS_H
#define SEP_LOOPS_PARTS_H

#include "loops/place.h"
#include "loops/shape.h"
#include "loops/statements.h"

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
	struct place place;
	uint32_t body;			/* the loop that stands for the source loop */
	enum part_role role;
};

struct part_sources {
	const struct line_stack *lines;	/* by instruction */
	/* Optional: the text that was compiled. It is empty if that is not at hand. */
	struct source_lines (*read)(void *context, const char *file);
	void *context;
};

void parts_find(struct part *parts, const struct nest *nest, const struct shape *shapes,
		const struct part_sources *sources);

#endif
