// SPDX-License-Identifier: GPL-2.0
/* Call stacks: the kernel's by its own unwinder, the user's by frame pointers or as a copy. */
#include <linux/capability.h>
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>
#include <asm/tsc.h>
#include <asm/unwind.h>

#include "compat.h"
#include "stack.h"

#define LARGEST_STACK	SZ_64M
#define COPY_MS		2

/* Each walk moves @next on, and returns true if it reached the outermost frame. */
struct frames {
	u64 *next;
	u64 *end;
};

static noinline bool walk_kernel(struct frames *frames, struct pt_regs *regs, void *frame)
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
static __always_inline bool ends_chain(unsigned long fp)
{
	return fp < PAGE_SIZE;
}

static __always_inline bool walk_user64(struct frames *frames, unsigned long fp)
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
noinline bool sep_may_read_current(const struct cred *viewer)
{
	const struct cred *cred = current_real_cred();

	/* An exec makes a task dumpable while it still has the old program's registers. */
	if (!current->mm || current->in_execve)
		return false;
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

static struct pt_regs *saved_user_registers(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	if (!current->mm || current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER))
		return NULL;
	return user_mode(regs) ? regs : NULL;
}

/* The first thread's stack ends at its arguments, and a library's threads' at their TLS. */
static unsigned long stack_top(unsigned long sp)
{
	unsigned long arguments = READ_ONCE(current->mm->start_stack) + 2 * sizeof(u64);
	unsigned long tls = current->thread.fsbase, top = TASK_SIZE_MAX;

	if (tls > sp)
		top = min(top, tls);
	return arguments > sp ? min(top, arguments) : top;
}

/*
 * Returns the bytes copied. A large buffer can leave pages of a stack untouched:
 * they read as zeroes, unless the top is too far for this to be the thread's own.
 *
 * The task can point at a device's slow memory, so the time is bounded. One page
 * is charged half of it at most, since a hypervisor can take the CPU away.
 */
static unsigned long copy_in_use(void *to, unsigned long sp, unsigned long most)
{
	unsigned long top = stack_top(sp), size = sp < top ? min(top - sp, most) : 0;
	unsigned long at, step, copied = 0;
	u64 most_cycles = COPY_MS * (u64)(tsc_khz ?: U32_MAX), spent = 0, before = rdtsc(), now;

	for (at = 0; at < size && spent < most_cycles; at += step) {
		step = min(size - at, PAGE_SIZE - offset_in_page(sp + at));
		if (!copy_from_user_nmi(to + at, (void __user *)(sp + at), step))
			copied = at + step;
		else if (top - sp <= LARGEST_STACK)
			memset(to + at, 0, step);
		else
			break;
		now = rdtsc();
		spent += min(now - before, most_cycles / 2);
		before = now;
	}
	return round_down(copied, sizeof(u64));
}

static noinline u32 copy_user_stack(struct sep_user_stack *copy, struct pt_regs *regs, u32 most)
{
	const u64 values[SEP_NR_REGS] = {
		regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp, regs->sp,
		regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13, regs->r14,
		regs->r15, regs->ip,
	};
	u32 size = copy_in_use(copy->data, regs->sp, most);

	memcpy(copy->regs, values, sizeof(values));
	copy->flags = user_64bit_mode(regs) ? 0 : SEP_STACK_32BIT;
	copy->size = size;
	return sizeof(*copy) + size;
}

static __always_inline u32 add_stack(struct sep_cpu *cpu, struct sep_sample *sample,
				     struct sep_stack_request *request)
{
	struct frames frames = { sample->frames, sample->frames + cpu->max_frames };
	const struct cred *viewer = cpu->collection->viewer;
	struct pt_regs *regs = request->regs, *user;
	bool in_user = regs && user_mode(regs), whole = in_user;
	unsigned int nr_kernel;
	u32 copied = 0;

	user = in_user && !request->inexact ? regs : saved_user_registers();
	if (!in_user && !request->inexact)
		whole = walk_kernel(&frames, regs, request->frame);
	nr_kernel = frames.next - sample->frames;

	if (!user) {
		whole &= !in_user;
	} else if (viewer && !sep_may_read_current(viewer)) {
		sample->head.flags |= SEP_SAMPLE_WITHHELD;
	} else if (cpu->stack_size) {
		sample->head.flags |= SEP_SAMPLE_STACK;
		if (cpu->defers_copy && in_nmi())
			cpu->owed_copy = user;
		else
			copied = copy_user_stack((void *)frames.next + request->gap, user,
						 cpu->stack_size);
	} else {
		if (!in_user && frames.next != frames.end)
			*frames.next++ = user->ip;
		whole &= user_64bit_mode(user) ? walk_user64(&frames, user->bp) :
						 walk_user32(&frames, user->bp);
	}
	if (!whole)
		sample->head.flags |= SEP_SAMPLE_CUT;
	sample->nr_kernel = nr_kernel;
	sample->nr_user = frames.next - sample->frames - nr_kernel;
	request->gap_offset = (frames.next - sample->frames) * sizeof(u64);
	return request->gap_offset + request->gap + copied;
}

u32 sep_stack_add_owed(struct sep_cpu *cpu, struct sep_user_stack *copy)
{
	struct pt_regs *regs = cpu->owed_copy;

	cpu->owed_copy = NULL;
	return copy_user_stack(copy, regs, cpu->stack_size);
}

u32 sep_stack_add(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs)
{
	struct sep_stack_request request = { .regs = regs };

	return add_stack(cpu, sample, &request);
}

u32 sep_stack_add_as(struct sep_cpu *cpu, struct sep_sample *sample,
		     struct sep_stack_request *request)
{
	return add_stack(cpu, sample, request);
}
