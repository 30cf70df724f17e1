// SPDX-License-Identifier: GPL-2.0
#include "profile/stack.h"

void stack_append(struct stack *stack, const struct profile *profile, uint32_t location)
{
	const struct profile_location *item = &profile->locations.items[location];
	const struct profile_line *own = NULL;

	if (item->nr_lines)
		own = &profile->lines.items[item->line];
	for (uint32_t depth = profile->inlined ? item->nr_lines : 0; depth-- > 1;)
		*array_push(&stack->entries) =
			(struct stack_entry){ own[depth].function, location, &own[depth], true };
	*array_push(&stack->entries) =
		(struct stack_entry){ item->function, location, own, false };
}

void stack_expand(struct stack *stack, struct profile *profile, uint32_t location, uint32_t frame)
{
	stack->entries.count = 0;
	stack_append(stack, profile, location);
	for (; frame && stack->entries.count < STACK_MAX_DEPTH;
	     frame = profile->frames.items[frame].caller)
		stack_append(stack, profile, profile->frames.items[frame].location);
}
