// SPDX-License-Identifier: GPL-2.0
/* Call stacks: the kernel's by its own unwinder, the user's by frame pointers. */
#include <linux/capability.h>
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>
#include <asm/unwind.h>

#include "compat.h"
#include "stack.h"

/* Each walk moves @next on, and returns true if it reached the outermost frame. */
struct frames {
	u64 *next;
	u64 *end;
};

static noinline bool walk_kernel(struct frames *frames, struct pt_regs *regs)
{
	struct unwind_state state;

	for (unwind_start(&state, current, regs, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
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
static __always_inline bool ends_chain(unsigned long fp)
{
	return fp < PAGE_SIZE;
}

static bool walk_user64(struct frames *frames, unsigned long fp)
{
	const unsigned long limit = TASK_SIZE_MAX - 2 * sizeof(u64);
	u64 *next = frames->next, *end = frames->end;
	bool whole = false;
	u64 frame[2];

	/*
	 * This copy also checks that the page tables loaded are the task's own,
	 * which cannot change under us. The other frames then share one window.
	 */
	if (ends_chain(fp) || next == end ||
	    copy_from_user_nmi(frame, (void __user *)fp, sizeof(frame)))
		return false;
	*next++ = frame[1];
	fp = frame[0];

	pagefault_disable();
	if (!user_access_begin((void __user *)PAGE_SIZE, limit - PAGE_SIZE))
		goto out;
	while (!ends_chain(fp)) {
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

static noinline bool walk_user32(struct frames *frames, u32 fp)
{
	u32 frame[2];

	do {
		if (ends_chain(fp) || frames->next == frames->end ||
		    copy_from_user_nmi(frame, (void __user *)(unsigned long)fp, sizeof(frame)))
			return false;
		*frames->next++ = frame[1];
		fp = frame[0];
	} while (!ends_chain(fp));
	return true;
}

/* A forged frame pointer reads any of the task's memory, so the rule is ptrace's. */
static noinline bool may_read_current(const struct cred *viewer)
{
	const struct cred *cred = current_real_cred();

	if (!uid_eq(cred->uid, viewer->euid) || !uid_eq(cred->euid, viewer->euid) ||
	    !uid_eq(cred->suid, viewer->euid) || !gid_eq(cred->gid, viewer->egid) ||
	    !gid_eq(cred->egid, viewer->egid) || !gid_eq(cred->sgid, viewer->egid) ||
	    !sep_task_is_dumpable(current))
		return false;
	if (cred->user_ns == viewer->user_ns)
		return cap_issubset(cred->cap_permitted, viewer->cap_permitted);
	return cred->user_ns->parent == viewer->user_ns &&
	       uid_eq(cred->user_ns->owner, viewer->euid);
}

static struct pt_regs *user_registers(struct pt_regs *regs)
{
	if (user_mode(regs))
		return regs;
	if (!current->mm || current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER))
		return NULL;
	regs = task_pt_regs(current);
	return user_mode(regs) ? regs : NULL;
}

unsigned int sep_stack_walk(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs)
{
	struct frames frames = { sample->frames, sample->frames + cpu->max_frames };
	const struct cred *viewer = cpu->collection->viewer;
	struct pt_regs *user = user_registers(regs);
	bool whole = user == regs || walk_kernel(&frames, regs);
	unsigned int nr_kernel = frames.next - sample->frames;

	if (user && viewer && !may_read_current(viewer)) {
		sample->head.flags |= SEP_SAMPLE_WITHHELD;
	} else if (user) {
		if (user != regs && frames.next != frames.end)
			*frames.next++ = user->ip;
		whole &= user_64bit_mode(user) ? walk_user64(&frames, user->bp) :
						 walk_user32(&frames, user->bp);
	}
	if (!whole)
		sample->head.flags |= SEP_SAMPLE_CUT;
	sample->nr_kernel = nr_kernel;
	sample->nr_user = frames.next - sample->frames - nr_kernel;
	return frames.next - sample->frames;
}
