/* SPDX-License-Identifier: GPL-2.0 */
/* The size of a frame that is kept by its frame pointer, for a stack whose BP is not known. */
#ifndef SEP_UNWIND_X86_PROLOGUE_H
#define SEP_UNWIND_X86_PROLOGUE_H

#include "unwind/x86_decode.h"

struct x86_prologue {
	bool sets_pointer;
	int32_t height;		/* by which it then lowers SP */
	bool is_fixed;		/* the rest of the function does not lower it more */
};

/* Of the function at @start. */
struct x86_prologue x86_read_prologue(struct x86_code *code, uint64_t start, uint64_t size);

#endif
