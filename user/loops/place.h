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

/* All zeroes is unknown. */
struct place {
	struct line_stack calls;	/* it ends in the loop's function and file */
	uint32_t line;
};

/* That of @loop's test. @lines is by instruction. */
struct place place_of_test(const struct nest *nest, uint32_t loop, const struct line_stack *lines);

/*
 * A vectorizer's own test may have no line, and then seems to be of the statement before it. This
 * is a better line for such a loop, from the code around it, or 0. @outer is its parent's place.
 */
uint32_t place_of_guard(const struct nest *nest, uint32_t loop, const struct line_stack *lines,
			struct place test, struct place outer);

/* The line that @stack has in @place's file, and its inlined copy of the function; or 0. */
uint32_t place_line_of(struct place place, struct line_stack stack);

static inline const struct source_line *place_function(struct place place)
{
	return &place.calls.lines[place.calls.count - 1];
}

/* Whether both are in one copy of one function. */
static inline bool places_share_function(struct place a, struct place b)
{
	return a.line && a.calls.count == b.calls.count && place_line_of(a, b.calls);
}

static inline bool places_are_equal(struct place a, struct place b)
{
	return a.line == b.line && places_share_function(a, b);
}

#endif
