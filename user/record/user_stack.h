/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a copy of a user stack. */
#ifndef SEP_UNWIND_WALK_H
#define SEP_UNWIND_WALK_H

#include "profile/locate.h"
#include "unwind/rules.h"

/* As in a file: the byte before a return address, unless it is @exact. */
struct stack_place {
	uint64_t address;
	struct mapping *mapping;	/* that holds it, or NULL */
	bool exact;
};

struct unwinder {
	struct locator *locator;
	struct rules rules;
	struct intern trampolines;	/* the mappings that CPython keeps them in */

	ARRAY(struct stack_place) places;
};

void unwinder_init(struct unwinder *unwinder, struct locator *locator);
void unwinder_free(struct unwinder *unwinder);

/* Sets at most @limit places, from the copy's own on. True if the last is the outermost. */
bool unwind_copy(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, size_t limit);

/* Whether a chain of frame pointers that ends at @place has missed nothing but start-up code. */
bool unwind_ends_chain(struct unwinder *unwinder, struct process *process,
		       struct stack_place place);

#endif
