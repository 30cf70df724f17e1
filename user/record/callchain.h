/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a sample's call chain into rows of frames, which chains with the same callers share. */
#ifndef SEP_RECORD_CALLCHAIN_H
#define SEP_RECORD_CALLCHAIN_H

#include "record/rule_upload.h"

struct callchain {
	struct resolver *resolver;
	struct rowcache frames;	/* by path and depth */
	uint64_t seed;
	struct unwinder unwinder;
	struct rule_uploader uploader;

	ARRAY(struct user_frame) user;	/* of a walked stack */
	ARRAY(uint64_t) paths;	/* for each frame at hand, a hash of it and its callers */
};

/* The parts of a sample that are about its user stack. Each is whole, or NULL. */
struct stack_parts {
	const struct sep_miss *miss;
	const struct sep_user_stack *copy;
};

/* @rules may be NULL. */
void callchain_init(struct callchain *callchain, struct resolver *resolver,
		    struct rule_table *rules);
void callchain_free(struct callchain *callchain);

/* Sets the frame of @row, and adds to its flags. */
void callchain_resolve(struct callchain *callchain, struct process *process,
		       const struct sep_sample *sample, struct stack_parts parts,
		       struct tb7_sample *row);

#endif
