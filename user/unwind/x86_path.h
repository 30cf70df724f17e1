/* SPDX-License-Identifier: GPL-2.0 */
/* Follows code along both ways of each branch, and keeps track of the stack and frame pointers. */
#ifndef SEP_UNWIND_X86_PATH_H
#define SEP_UNWIND_X86_PATH_H

#include "unwind/x86_effect.h"

#define MAX_COMPILED_BRANCHES 400

enum term_kind { TERM_UNKNOWN, TERM_SUM, TERM_LOADED };

/* What the register @base had at the start, plus @offset; or the memory there. */
struct term {
	enum term_kind kind;
	unsigned int base;
	int64_t offset;
};

struct path {
	uint64_t address;
	struct term sp, bp;
	struct term slot, saved;	/* where the frame pointer was stored, and what it was */
	struct term at_call;		/* the stack pointer at the first call */
	bool after_call;		/* which may never return, with another function next */
	bool just_called;		/* with no instruction since */
	bool by_register;		/* it has left through one */
	bool popped, tampered;		/* a push after a pop can replace the return address */
};

enum outcome { GOES_ON, RETURNS, LEAVES, CALLS, LOST };

struct search {
	struct x86_code *code;
	unsigned int last_step;		/* in terms of @code's count */
	unsigned int max_branches, nr_branches;
	bool compiled;			/* the code keeps to the ABI, and is worth more steps */
	struct path branches[MAX_COMPILED_BRANCHES];
};

static inline bool is_first_bp(struct term term)
{
	return term.kind == TERM_SUM && term.base == SEP_REG_BP && !term.offset;
}

/* Sets the limits, which all the searches that follow share. */
void x86_search_init(struct search *search, struct x86_code *code, bool compiled);
/* Leaves one path in @branches, at @address. Steps add the others. */
void x86_search_begin(struct search *search, uint64_t address, bool after_call);
enum outcome x86_path_step(struct search *search, struct path *path);

#endif
