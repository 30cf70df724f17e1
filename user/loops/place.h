/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a loop's line in the source, from those of its instructions. */
#ifndef SEP_LOOPS_PLACE_H
#define SEP_LOOPS_PLACE_H

#include "loops/nest.h"
#include "symbols/query.h"

/* The lines of one instruction. Each calls the one after it. */
struct line_stack {
	const struct source_line *lines;
	size_t count;
};

/* The line of the source at which @loop stands. @lines is by instruction. */
struct line_stack loop_place(const struct nest *nest, uint32_t loop,
			     const struct line_stack *lines);

/* Whether @stack has a line in the function that @place ends in, in that inlined copy of it. */
bool place_has(struct line_stack place, struct line_stack stack);

static inline const struct source_line *place_line(struct line_stack place)
{
	return &place.lines[place.count - 1];
}

#endif
