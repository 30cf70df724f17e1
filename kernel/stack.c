// SPDX-License-Identifier: GPL-2.0
/* A sample's stack: the kernel's call chain, and either the user's or a copy of the user stack. */
#include <linux/capability.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "compat.h"
#include "sample.h"
#include "stack.h"
#include "walk/scripts.h"
#include "walk/walker.h"
#include "x86/arch.h"
#include "x86/unwind.h"

#define LARGEST_STACK	SZ_64M
#define COPY_MS		2

/* A forged frame pointer can expose any of the task's memory, so ptrace's access rules apply. */
noinline bool sep_stack_may_read(const struct cred *owner_cred)
{
	const struct cred *cred = current_real_cred();

	/* An exec makes a task dumpable while it still has the old program's registers. */
	if (!current->mm || current->in_execve)
		return false;
	if (!uid_eq(cred->uid, owner_cred->euid) || !uid_eq(cred->euid, owner_cred->euid) ||
	    !uid_eq(cred->suid, owner_cred->euid) || !gid_eq(cred->gid, owner_cred->egid) ||
	    !gid_eq(cred->egid, owner_cred->egid) || !gid_eq(cred->sgid, owner_cred->egid) ||
	    !sep_task_is_dumpable(current))
		return false;
	if (cred->user_ns == owner_cred->user_ns)
		return cap_issubset(cred->cap_permitted, owner_cred->cap_permitted);
	return cred->user_ns->parent == owner_cred->user_ns &&
	       uid_eq(cred->user_ns->owner, owner_cred->euid);
}

static struct pt_regs *saved_user_registers(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	if (!current->mm || current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER))
		return NULL;
	return user_mode(regs) ? regs : NULL;
}

/* The main thread's stack ends at the program's arguments, and a pthread's at its TLS block. */
static unsigned long stack_top(unsigned long sp)
{
	unsigned long arguments = READ_ONCE(current->mm->start_stack) + 2 * sizeof(u64);
	unsigned long tls = sep_arch_tls_base(current), top = TASK_SIZE_MAX;

	if (tls > sp)
		top = min(top, tls);
	return arguments > sp ? min(top, arguments) : top;
}

/*
 * Returns the bytes copied. A large buffer on the stack can leave pages untouched, which cannot be
 * read here. They are copied as zeroes, unless the top is too far away for this to be the thread's
 * own stack.
 *
 * The task can point its stack at a device's slow memory, so the time is limited. One page is
 * charged at most half of the limit, since a hypervisor can preempt us during it.
 */
static unsigned long copy_used_part(void *to, unsigned long sp, unsigned long max_size)
{
	unsigned long top = stack_top(sp), size = sp < top ? min(top - sp, max_size) : 0;
	unsigned long at, step, copied = 0;
	u64 max_cycles = COPY_MS * (u64)(sep_arch_cycles_khz() ?: U32_MAX);
	u64 spent = 0, before = sep_arch_cycles(), now;

	for (at = 0; at < size && spent < max_cycles; at += step) {
		step = min(size - at, PAGE_SIZE - offset_in_page(sp + at));
		if (!copy_from_user_nmi(to + at, (void __user *)(sp + at), step))
			copied = at + step;
		else if (top - sp <= LARGEST_STACK)
			memset(to + at, 0, step);
		else
			break;
		now = sep_arch_cycles();
		spent += min(now - before, max_cycles / 2);
		before = now;
	}
	return round_down(copied, sizeof(u64));
}

/* Adds at @to what the collector needs to unwind the stack, or after a walk the rest of it. */
static noinline u32 add_copy(struct sep_cpu *cpu, struct sep_sample *sample, void *to,
			     struct pt_regs *regs, const struct sep_walk_end *end)
{
	u64 values[SEP_NR_REGS] = SEP_ARCH_REGS(regs);
	u32 flags = sep_arch_is_64bit(regs) ? 0 : SEP_STACK_32BIT, size;
	struct sep_user_stack *copy = to;

	if (end && end->has_miss) {
		sample->head.flags |= SEP_SAMPLE_MISS;
		memcpy(to, &end->miss, sizeof(end->miss));
		copy = to + sizeof(end->miss);
	}
	if (end && end->keeps_frames) {
		memset(values, 0, sizeof(values));
		values[SEP_REG_IP] = end->ip;
		values[SEP_REG_SP] = end->sp;
		values[SEP_REG_BP] = end->bp;
		flags = end->copy_flags;
	}
	sample->head.flags |= SEP_SAMPLE_STACK;
	size = copy_used_part(copy->data, values[SEP_REG_SP],
			      end ? end->copy_limit : sep_copy_limit(cpu));
	memcpy(copy->regs, values, sizeof(values));
	copy->flags = flags;
	copy->size = size;
	return (void *)copy->data + size - to;
}

/*
 * Adds the user stack of a program that has a runtime, after @request's kernel frames and gap.
 * Returns the size of all that follows struct sep_sample, or 0 if this is no such program.
 */
static noinline u32 add_scripts(struct sep_cpu *cpu, struct sep_sample *sample,
				const struct sep_user_request *request, enum sep_script_mode mode)
{
	u32 before = request->nr_kernel * sizeof(u64) + request->gap, size;
	void *to = (void *)sample->frames + before;
	struct sep_walk_end end;

	size = sep_scripts_walk(cpu, request->regs, mode, to, &end);
	if (!size)
		return 0;
	sample->head.flags |= SEP_SAMPLE_SCRIPTS;
	if (!end.missed)
		return before + size;
	if (end.keeps_frames)
		sample->head.flags |= SEP_SAMPLE_WALKED;
	return before + size + add_copy(cpu, sample, to + size, request->regs, &end);
}

/* For a sample that needs no copy. Returns the size of all that follows struct sep_sample. */
static u32 add_only_scripts(struct sep_cpu *cpu, struct sep_sample *sample,
			    const struct sep_user_request *request)
{
	u32 size = 0;

	if (cpu->defers_stack && in_nmi()) {
		cpu->deferred = *request;
	} else {
		size = add_scripts(cpu, sample, request, request->mode);
		if (!size && request->mode == SEP_MODE_POINTERS)
			sample->head.flags |= SEP_SAMPLE_CUT;
	}
	return size ?: request->nr_kernel * sizeof(u64) + request->gap;
}

u32 sep_stack_add_leaf(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs,
		       u32 gap)
{
	const struct cred *owner_cred = cpu->collection->owner_cred;
	struct sep_user_request request = { regs, 0, gap, SEP_MODE_LEAF };

	if (!user_mode(regs) || !sep_scripts_have_current(cpu, regs) ||
	    (owner_cred && !sep_stack_may_read(owner_cred)))
		return 0;
	return add_only_scripts(cpu, sample, &request) - gap;
}

/*
 * Walks the user stack by rules, or failing that copies it. Returns the size of all that follows
 * struct sep_sample. The gap moves to the end of the frames, with what is in it.
 */
static noinline u32 add_user_stack(struct sep_cpu *cpu, struct sep_sample *sample,
				   const struct sep_user_request *request, u32 *gap_offset)
{
	u64 *first = sample->frames + request->nr_kernel, *next = first;
	u64 *limit = sample->frames + cpu->max_frames;
	bool walks = cpu->walkers && sep_arch_is_64bit(request->regs);
	struct sep_walk_end end;
	u32 size;

	if (unlikely(sep_sample_has_scripts(cpu))) {
		*gap_offset = request->nr_kernel * sizeof(u64);
		size = add_scripts(cpu, sample, request, walks ? SEP_MODE_RULES : SEP_MODE_COPY);
		if (size)
			return size;
	}
	if (likely(walks)) {
		if (unlikely(request->gap))
			memmove(limit, first, request->gap);
		if (!sep_walk_user(cpu, request->regs, &next, limit, &end) && !end.missed)
			sample->head.flags |= SEP_SAMPLE_CUT;
		if (likely(!end.missed) || end.keeps_frames)
			sample->head.flags |= SEP_SAMPLE_WALKED;
		else
			next = first;
		if (unlikely(request->gap))
			memmove(next, limit, request->gap);
	}
	sample->nr_user = next - first;
	*gap_offset = (next - sample->frames) * sizeof(u64);
	size = *gap_offset + request->gap;
	if (likely(walks && !end.missed))
		return size;
	return size + add_copy(cpu, sample, (void *)sample->frames + size, request->regs,
			       walks ? &end : NULL);
}

static __always_inline u32 add_stack(struct sep_cpu *cpu, struct sep_sample *sample,
				     struct sep_stack_request *request)
{
	struct sep_frames frames = { sample->frames, sample->frames + cpu->max_frames };
	const struct cred *owner_cred = cpu->collection->owner_cred;
	struct pt_regs *regs = request->regs, *user;
	bool in_user = regs && user_mode(regs), whole = in_user;
	struct sep_user_request rest = {};
	unsigned int nr_kernel;

	user = in_user && !request->inexact ? regs : saved_user_registers();
	if (!in_user && !request->inexact)
		whole = sep_unwind_kernel(&frames, regs, request->frame);
	nr_kernel = frames.next - sample->frames;

	if (!user) {
		whole &= !in_user;
	} else if (owner_cred && !sep_stack_may_read(owner_cred)) {
		sample->head.flags |= SEP_SAMPLE_WITHHELD;
	} else if (cpu->stack_size) {
		rest = (struct sep_user_request){ user, nr_kernel, request->gap, SEP_MODE_COPY };
	} else if (unlikely(sep_sample_has_scripts(cpu)) && sep_scripts_have_current(cpu, user)) {
		rest = (struct sep_user_request){ user, nr_kernel, request->gap,
						  SEP_MODE_POINTERS };
	} else {
		if (!in_user && frames.next != frames.end)
			*frames.next++ = instruction_pointer(user);
		whole &= sep_arch_is_64bit(user) ?
			 sep_unwind_user64(&frames, frame_pointer(user)) :
			 sep_unwind_user32(&frames, frame_pointer(user));
	}
	if (!whole)
		sample->head.flags |= SEP_SAMPLE_CUT;
	sample->nr_kernel = nr_kernel;
	sample->nr_user = frames.next - sample->frames - nr_kernel;
	request->gap_offset = (frames.next - sample->frames) * sizeof(u64);
	if (unlikely(rest.mode == SEP_MODE_POINTERS))
		return add_only_scripts(cpu, sample, &rest);
	if (rest.regs && cpu->defers_stack && in_nmi())
		cpu->deferred = rest;
	else if (rest.regs)
		return add_user_stack(cpu, sample, &rest, &request->gap_offset);
	return request->gap_offset + request->gap;
}

u32 sep_stack_add_deferred(struct sep_cpu *cpu, struct sep_sample *sample)
{
	struct sep_user_request request = cpu->deferred;
	u32 gap_offset;

	cpu->deferred.regs = NULL;
	if (unlikely(request.mode != SEP_MODE_COPY))
		return add_only_scripts(cpu, sample, &request);
	return add_user_stack(cpu, sample, &request, &gap_offset);
}

static noinline u32 add_from_regs(struct sep_cpu *cpu, struct sep_sample *sample,
				  struct pt_regs *regs)
{
	struct sep_stack_request request = { .regs = regs };

	return add_stack(cpu, sample, &request);
}

/* A sample in user mode has no kernel frames, and sep_sample_begin() has counted none. */
u32 sep_stack_add(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs)
{
	struct sep_user_request request = { .regs = regs, .mode = SEP_MODE_COPY };
	u32 gap_offset;

	if (!cpu->stack_size || !user_mode(regs) || cpu->collection->owner_cred)
		return add_from_regs(cpu, sample, regs);
	if (!cpu->defers_stack || !in_nmi())
		return add_user_stack(cpu, sample, &request, &gap_offset);
	cpu->deferred = request;
	return 0;
}

u32 sep_stack_add_request(struct sep_cpu *cpu, struct sep_sample *sample,
			  struct sep_stack_request *request)
{
	return add_stack(cpu, sample, request);
}
