/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a sample's call chain into rows of frames, which chains with the same callers share. */
#ifndef SEP_RECORD_CALLCHAIN_H
#define SEP_RECORD_CALLCHAIN_H

#include "record/script_stack.h"

/* A frame, as far as it can be known without a lookup. */
struct step {
	uint64_t offset;	/* in @module; without one, a location */
	uint32_t module;
	uint32_t flags;
	uint64_t path;		/* a hash of it and its callers */
};

struct callchain {
	struct resolver *resolver;
	struct rowcache frames;	/* by path and depth */
	uint64_t seed;
	struct unwinder unwinder;
	struct rule_uploader uploader;
	struct script_stack script_stack;

	ARRAY(struct user_frame) user;	/* of a walked stack */
	ARRAY(struct step) steps;	/* of the stack at hand, from the outermost */
};

/* @rules and @scripts may be NULL. */
void callchain_init(struct callchain *callchain, struct resolver *resolver,
		    struct rule_table *rules, struct scripts *scripts);
void callchain_free(struct callchain *callchain);

/* Makes the stack of @sample the one at hand, and returns the flags that it gives the row. */
uint64_t callchain_take(struct callchain *callchain, struct process *process,
			const struct sep_sample *sample, struct stack_parts parts);

/*
 * Likewise for a sample that has @parts.scripts, and with no stack unless @has_stack. If a runtime
 * has named the sample's own address, this sets @location.
 */
uint64_t callchain_take_scripts(struct callchain *callchain, struct process *process,
				const struct sep_sample *sample, struct stack_parts parts,
				bool has_stack, uint64_t *location);

/*
 * The row of the innermost frame of the stack at hand. This needs neither its sample nor its
 * process. It is quicker after some other work, during which the CPU fetches what it will read.
 */
uint32_t callchain_frame(struct callchain *callchain);

#endif
