/* SPDX-License-Identifier: GPL-2.0 */
/* Why a thread was off the CPU, as told by the names in its stack. */
#ifndef SEP_ANALYSIS_REASONS_H
#define SEP_ANALYSIS_REASONS_H

#include "profile/stack.h"

enum reason {
	REASON_LOCK,
	REASON_CONDITION,	/* for another thread or process to signal or end */
	REASON_IO,
	REASON_SLEEP,
	REASON_RUN_QUEUE,
	REASON_OTHER,
	NR_REASONS
};

struct reason_name {
	const char *key, *title;
};

extern const struct reason_name reason_names[NR_REASONS];

/* Remembers what each function says. One that is all zeroes is empty; free(verdicts) ends it. */
struct reasons {
	uint8_t *verdicts;
};

/* Of a thread that blocked with @stack. */
enum reason reason_of_stack(struct reasons *reasons, const struct profile *profile,
			    const struct stack *stack);

/* The innermost entry outside the kernel and the language's libraries, or else the best one. */
const struct stack_entry *stack_own_entry(struct profile *profile, const struct stack *stack);

#endif
