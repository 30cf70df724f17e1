/* SPDX-License-Identifier: GPL-2.0 */
/* Call chains on x86, for stack.c: the kernel's by its unwinder, a task's by frame pointers. */
#ifndef SEP_UNWIND_H
#define SEP_UNWIND_H

#include <linux/uaccess.h>
#include <asm/unwind.h>

#include "compat.h"

/* Each unwinder appends at @next, and returns true if it reached the outermost frame. */
struct sep_frames {
	u64 *next;
	u64 *end;
};

static noinline bool sep_unwind_kernel(struct sep_frames *frames, struct pt_regs *regs, void *frame)
{
	struct unwind_state state;

	unwind_start(&state, current, regs, frame);
	/* That frame's own return address is the sampled one. */
	if (!regs && !unwind_done(&state))
		unwind_next_frame(&state);
	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		if (frames->next == frames->end)
			return false;
		*frames->next++ = address;
	}
	return !unwind_error(&state);
}

/*
 * The outermost frame pointer is 0 by the ABI. A C library built without frame
 * pointers hands main() some other small number.
 */
static __always_inline bool sep_unwind_is_end(unsigned long fp)
{
	return fp < PAGE_SIZE;
}

static __always_inline bool sep_unwind_user64(struct sep_frames *frames, unsigned long fp)
{
	const unsigned long limit = TASK_SIZE_MAX - 2 * sizeof(u64);
	u64 *next = frames->next, *end = frames->end;
	bool whole = false;
	u64 frame[2];

	/*
	 * This copy also checks that the task's own page tables are loaded, which cannot change
	 * under us. The other frames are then read within one user_access_begin().
	 */
	if (sep_unwind_is_end(fp) || next == end ||
	    copy_from_user_nmi(frame, (void __user *)fp, sizeof(frame)))
		return false;
	*next++ = frame[1];
	fp = frame[0];

	pagefault_disable();
	if (!user_access_begin((void __user *)PAGE_SIZE, limit - PAGE_SIZE))
		goto out;
	while (!sep_unwind_is_end(fp)) {
		const u64 __user *at;
		u64 address;

		if (next == end || fp >= limit)
			goto close;
		/* A forged chain must not reach the kernel, even in speculation. */
		at = (const u64 __user *)(fp & sep_mask_nospec(fp, limit));
		unsafe_get_user(fp, at, close);
		unsafe_get_user(address, at + 1, close);
		*next++ = address;
	}
	whole = true;
close:
	user_access_end();
out:
	pagefault_enable();
	frames->next = next;
	return whole;
}

static noinline bool sep_unwind_user32(struct sep_frames *frames, u32 fp)
{
	u32 frame[2];

	do {
		if (sep_unwind_is_end(fp) || frames->next == frames->end ||
		    copy_from_user_nmi(frame, (void __user *)(unsigned long)fp, sizeof(frame)))
			return false;
		*frames->next++ = frame[1];
		fp = frame[0];
	} while (!sep_unwind_is_end(fp));
	return true;
}

#endif
