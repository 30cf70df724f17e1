/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a copy of a user stack. */
#ifndef SEP_RECORD_USER_STACK_H
#define SEP_RECORD_USER_STACK_H

#include "record/resolve.h"
#include "record/unwind_cache.h"
#include "walk/x86_position.h"

/* As in a file: the byte before a return address, unless it is @exact. */
struct user_frame {
	uint64_t address;
	struct mapping *mapping;	/* that holds it, or NULL */
	bool exact;
	uint64_t sp;			/* 0 if it is not known */
};

struct unwinder {
	struct resolver *resolver;
	struct unwind_cache rules;
	struct rowcache trampolines;	/* their runtime, by mapping and process */

	ARRAY(struct user_frame) entries;
	enum tb7_cut_cause cause;	/* if they are cut */
};

void unwinder_init(struct unwinder *unwinder, struct resolver *resolver);
void unwinder_free(struct unwinder *unwinder);

/* The CPU time that has gone into making rules, outside this process. */
static inline uint64_t unwinder_child_time(const struct unwinder *unwinder)
{
	return sandbox_cpu_time_ns(&unwinder->rules.server);
}

/* Sets at most @limit entries, from the copy's own on. True if the last is the outermost. */
bool unwind_copy(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, size_t limit);

/*
 * Likewise, but a stack that leaves the copy goes on with the @count @returns that the kernel found
 * by following frame pointers from the copy's BP, for as long as the code is known to keep one.
 */
bool unwind_copy_and_chain(struct unwinder *unwinder, struct process *process,
			   const struct sep_user_stack *copy, const __u64 *returns, size_t count,
			   size_t limit);

/*
 * As unwind_copy(), for the rest of a stack whose inner frames are known. Of the registers only SP,
 * BP and IP are used, and IP is a return address unless it is @exact. The first entry is IP's own;
 * there is none if no task could be at IP, or return to it.
 */
bool unwind_rest(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, bool exact, size_t limit);

/* Likewise, from a frame further up in the copy. */
bool unwind_from(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, const struct sep_walk *from, size_t limit);

/*
 * The rule for @address in @mapping: the byte before a return address, unless @question is
 * ASK_EXACT. NULL in generated code. It lasts until the unwinder's next use.
 */
const struct unwind_rule *unwind_rule_at(struct unwinder *unwinder, struct process *process,
					 const struct mapping *mapping, uint64_t address,
					 enum rule_question question);

/* The runtime whose trampolines the stacks so far have shown @mapping to hold, or NULL. */
const struct runtime_ops *unwind_trampolines(const struct unwinder *unwinder,
					     const struct process *process,
					     const struct mapping *mapping);

/* Before unwind_rest(): @callee, which was found at the sample, returns to @ip. */
void unwind_note_return(struct unwinder *unwinder, struct process *process,
			struct user_frame callee, uint64_t ip);

/* Whether a chain of frame pointers that ends at @entry has missed nothing but start-up code. */
bool unwind_ends_chain(struct unwinder *unwinder, struct process *process,
		       struct user_frame entry);

#endif
