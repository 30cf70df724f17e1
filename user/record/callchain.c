// SPDX-License-Identifier: GPL-2.0
#include "record/callchain.h"

#include <sys/param.h>

#define MULTIPLIER UINT64_C(0xd1342543de82ef95)
#define PREFETCHED 4U	/* of the innermost frames: a new stack mostly differs only in those */

void callchain_init(struct callchain *callchain, struct resolver *resolver,
		    struct rule_table *rules, struct scripts *scripts)
{
	/* The address is randomized, so a program cannot choose stacks whose hashes collide. */
	*callchain = (struct callchain){ .resolver = resolver, .seed = (uintptr_t)callchain };
	rowcache_init(&callchain->frames);
	unwinder_init(&callchain->unwinder, resolver);
	rule_uploader_init(&callchain->uploader, &callchain->unwinder, rules);
	script_stack_init(&callchain->script_stack, &callchain->uploader, scripts);
}

void callchain_free(struct callchain *callchain)
{
	rowcache_free(&callchain->frames);
	unwinder_free(&callchain->unwinder);
	rule_uploader_free(&callchain->uploader);
	script_stack_free(&callchain->script_stack);
	free(callchain->user.items);
	free(callchain->steps.items);
}

static struct user_frame exact_frame(struct process *process, uint64_t address)
{
	return (struct user_frame){ address, maps_find(&process->maps, address), true, 0 };
}

/*
 * A return address may lie past the end of its function, so the byte before it
 * is kept. One that is in no executable mapping is whatever data a false frame
 * pointer led to: the stack ends there, and the data stays out of the file.
 */
static bool take_frame_pointers(struct unwinder *unwinder, struct process *process,
				const struct sep_sample *sample)
{
	bool in_kernel = sample->head.flags & SEP_SAMPLE_KERNEL;
	const __u64 *user = sample->frames + sample->nr_kernel;
	struct user_frame *entries;
	size_t count = 0;

	unwinder->entries.count = 0;
	if (sample->head.flags & SEP_SAMPLE_WITHHELD || (in_kernel && !sample->nr_user))
		return true;
	entries = array_reserve(&unwinder->entries, sample->nr_user + 1U);
	if (in_kernel)
		entries[count++] = exact_frame(process, user[0]);
	for (size_t end = sample->nr_user; count < end; count++) {
		uint64_t address = user[count] - 1;
		struct mapping *mapping = maps_find(&process->maps, address);

		if (!mapping)
			break;
		entries[count] = (struct user_frame){ address, mapping, false, 0 };
	}
	unwinder->entries.count = count;
	return unwind_ends_chain(unwinder, process,
				 count ? entries[count - 1] : exact_frame(process, sample->ip));
}

static __always_inline struct step user_step(struct resolver *resolver, struct process *process,
					     const struct user_frame *frame)
{
	uint32_t flags = frame->exact ? TB7_FRAME_EXACT : 0;
	const struct mapping *mapping = frame->mapping;

	/* This may give the mapping its module, and the frame's key must then be the final one. */
	if (!mapping || !mapping->module) {
		uint32_t location = resolve_user(resolver, process, frame->address);

		if (!mapping || !mapping->module)
			return (struct step){ location, .flags = flags };
	}
	return (struct step){ frame->address - mapping->bias, mapping->module, .flags = flags };
}

static inline struct step kernel_step(struct resolver *resolver, uint64_t address)
{
	/* Likewise, this one can set @loaded_start. */
	if (address >= resolver->loaded_start) {
		uint32_t location = resolve_kernel_code(resolver, address);

		if (address >= resolver->loaded_start)
			return (struct step){ .offset = location };
	}
	return (struct step){ address - KERNEL_BASE, .module = resolver->kernel_module };
}

/* Only this hash tells apart call chains of one depth: under 1 lookup in 10^13 collides. */
static inline struct step extend(uint64_t *path, struct step step)
{
	uint64_t factor = MULTIPLIER + 8 * (uint64_t)step.module + 2 * (uint64_t)step.flags;
	__uint128_t product = (__uint128_t)(*path ^ step.offset) * factor;

	*path = (uint64_t)product ^ (uint64_t)(product >> 64);
	step.path = *path;
	return step;
}

static void set_steps(struct callchain *callchain, struct process *process,
		      const struct sep_sample *sample, const struct user_frame *user,
		      size_t nr_user)
{
	struct resolver *resolver = callchain->resolver;
	uint64_t path = callchain->seed;
	struct step *steps;
	uint32_t at = 0;

	callchain->steps.count = 0;
	steps = array_reserve(&callchain->steps, nr_user + sample->nr_kernel);
	while (nr_user--)
		steps[at++] = extend(&path, user_step(resolver, process, &user[nr_user]));
	for (size_t left = sample->nr_kernel; left--;)
		steps[at++] = extend(&path, kernel_step(resolver, sample->frames[left] - 1));
	callchain->steps.count = at;
	for (uint32_t outer = at - MIN(at, PREFETCHED); outer < at; outer++)
		rowcache_prefetch(&callchain->frames, steps[outer].path, outer);
}

static uint32_t add_frame(struct resolver *resolver, const struct step *step, uint32_t caller)
{
	uint64_t location = step->module ? resolve_in(resolver, step->module, step->offset) :
					   step->offset;

	return tb7_add(resolver->writer, TB7_FRAMES,
		       &(struct tb7_frame){ caller, location, step->flags });
}

/* The search begins at the innermost, so a stack that is known takes one lookup. */
uint32_t callchain_frame(struct callchain *callchain)
{
	const struct step *steps = callchain->steps.items;
	struct rowcache *frames = &callchain->frames;
	uint32_t depth = (uint32_t)callchain->steps.count, frame = 0, at;

	for (at = depth; at; at--) {
		frame = rowcache_find(frames, steps[at - 1].path, at - 1)->row;
		if (frame)
			break;
	}
	for (; at < depth; at++) {
		frame = add_frame(callchain->resolver, &steps[at], frame);
		rowcache_fill(frames, rowcache_find(frames, steps[at].path, at),
			      (struct rowcache_slot){ steps[at].path, at, frame });
	}
	return frame;
}

/* The walker has checked these. Only a process whose mappings are unknown can lack one. */
static bool take_walked(struct callchain *callchain, struct process *process,
			const struct sep_sample *sample)
{
	struct user_frame *frames = array_reserve(&callchain->user, sample->nr_user);
	const __u64 *walked = sample->frames + sample->nr_kernel;
	size_t count;

	for (count = 0; count < sample->nr_user; count++) {
		bool exact = walked[count] & SEP_FRAME_EXACT;
		uint64_t address = (walked[count] & ~SEP_FRAME_EXACT) - !exact;
		struct mapping *mapping = maps_find(&process->maps, address);

		if (!mapping)
			break;
		frames[count] = (struct user_frame){ address, mapping, exact, 0 };
	}
	callchain->user.count = count;
	return count == sample->nr_user;
}

static enum sep_arrival arrival_of(const struct sep_user_stack *copy)
{
	if (!(copy->flags & SEP_STACK_RETURN))
		return SEP_ARRIVAL_EXACT;
	return copy->flags & SEP_STACK_GUESSED ? SEP_ARRIVAL_GUESSED : SEP_ARRIVAL_RETURN;
}

/* Unwinds the copy of the rest of a stack whose inner frames are in @callchain->user. */
static bool unwind_after_walk(struct callchain *callchain, struct process *process,
			      const struct sep_user_stack *copy, size_t limit)
{
	struct unwinder *unwinder = &callchain->unwinder;
	enum sep_arrival arrival = arrival_of(copy);
	uint64_t ip = copy->regs[SEP_REG_IP];
	const struct unwind_rule *rule;
	bool whole;

	if (arrival != SEP_ARRIVAL_EXACT && callchain->user.count)
		unwind_note_return(unwinder, process,
				   callchain->user.items[callchain->user.count - 1], ip);
	whole = unwind_rest(unwinder, process, copy, arrival == SEP_ARRIVAL_EXACT, limit);
	if (!unwinder->entries.count || arrival == SEP_ARRIVAL_EXACT)
		return whole && unwinder->entries.count;
	/* These are the unwinder's checks on a step by the frame pointer. */
	rule = unwind_rule_at(unwinder, process, unwinder->entries.items[0].mapping, ip - 1,
			      arrival == SEP_ARRIVAL_GUESSED ? ASK_GUESSED : ASK_RETURN);
	if (rule ? rule->flags & RULE_FROM_TABLE : unwinder->entries.count == 1)
		unwinder->entries.count = 0;
	return whole && unwinder->entries.count;
}

/* perf's copy comes with a chain of frame pointers. In the kernel it begins with the IP. */
static bool unwind_beside_chain(struct unwinder *unwinder, struct process *process,
				const struct sep_sample *sample, const struct sep_user_stack *copy,
				size_t limit)
{
	size_t own = sample->head.flags & SEP_SAMPLE_KERNEL && sample->nr_user;

	return unwind_copy_and_chain(unwinder, process, copy,
				     sample->frames + sample->nr_kernel + own,
				     sample->nr_user - own, limit);
}

/* Puts the user frames into @callchain->user, from the task's own address on. True if whole. */
static bool take_by_rules(struct callchain *callchain, struct process *process,
			  const struct sep_sample *sample, struct stack_parts parts, size_t limit)
{
	bool walked = sample->head.flags & SEP_SAMPLE_WALKED, whole;
	struct unwinder *unwinder = &callchain->unwinder;

	callchain->user.count = 0;
	if (walked && !take_walked(callchain, process, sample))
		return false;
	if (!parts.copy) {
		unwinder->cause = TB7_CUT_LIMIT;
		return !(sample->head.flags & SEP_SAMPLE_CUT) ||
		       sample->nr_kernel + sample->nr_user < SEP_MAX_FRAMES;
	}
	limit -= MIN(limit, callchain->user.count);
	whole = walked ? unwind_after_walk(callchain, process, parts.copy, limit) :
			 unwind_beside_chain(unwinder, process, sample, parts.copy, limit);
	if (parts.miss)
		rules_upload(&callchain->uploader, process, &(struct finished_stack){
			parts.miss, unwinder->entries.items, unwinder->entries.count,
			arrival_of(parts.copy), whole });
	return whole;
}

uint64_t callchain_take(struct callchain *callchain, struct process *process,
			const struct sep_sample *sample, struct stack_parts parts)
{
	bool walked = sample->head.flags & SEP_SAMPLE_WALKED, by_rules = walked || parts.copy;
	/* By rules, the stack of a sample in user mode begins with the sample's own address. */
	size_t first = by_rules && !(sample->head.flags & SEP_SAMPLE_KERNEL);
	size_t room = sample->nr_kernel < SEP_MAX_FRAMES ? SEP_MAX_FRAMES - sample->nr_kernel : 0;
	struct unwinder *unwinder = &callchain->unwinder;
	uint64_t flags = parts.copy ? TB7_SAMPLE_COPIED : 0;
	const struct user_frame *frames;
	size_t count;

	unwinder->entries.count = 0;
	unwinder->cause = TB7_CUT_UNKNOWN;
	if (!(by_rules ? take_by_rules(callchain, process, sample, parts, room) :
			 take_frame_pointers(unwinder, process, sample)))
		flags |= TB7_SAMPLE_CUT | unwinder->cause << TB7_SAMPLE_CAUSE_SHIFT;
	if (walked) {
		array_for_each(frame, &unwinder->entries)
			*array_push(&callchain->user) = *frame;
	}
	frames = walked ? callchain->user.items : unwinder->entries.items;
	count = walked ? callchain->user.count : unwinder->entries.count;
	if (count > first)
		set_steps(callchain, process, sample, frames + first, count - first);
	else
		set_steps(callchain, process, sample, NULL, 0);
	return flags;
}

static void push_step(struct callchain *callchain, struct step step)
{
	size_t count = callchain->steps.count;
	uint64_t path = count ? callchain->steps.items[count - 1].path : callchain->seed;

	*array_push(&callchain->steps) = extend(&path, step);
}

uint64_t callchain_take_scripts(struct callchain *callchain, struct process *process,
				const struct sep_sample *sample, struct stack_parts parts,
				bool has_stack, uint64_t *location)
{
	bool in_kernel = sample->head.flags & SEP_SAMPLE_KERNEL;
	bool is_leaf = parts.scripts->flags & SEP_SCRIPTS_LEAF;
	struct script_stack *stack = &callchain->script_stack;
	struct resolver *resolver = callchain->resolver;
	uint64_t flags = 0;

	callchain->steps.count = 0;
	/* The stack is then from the last branch record, and lacks the scripts' outer frames. */
	if (is_leaf && has_stack)
		flags = callchain_take(callchain, process, sample, parts);
	if (is_leaf && in_kernel)
		return flags;
	flags |= script_stack_make(stack, process, sample, parts);
	for (size_t left = stack->frames.count; left > !in_kernel; left--) {
		const struct script_frame *frame = &stack->frames.items[left - 1];

		push_step(callchain, frame->location ?
			  (struct step){ frame->location, .flags = frame->flags } :
			  user_step(resolver, process, &frame->native));
	}
	for (size_t left = is_leaf ? 0 : sample->nr_kernel; left--;)
		push_step(callchain, kernel_step(resolver, sample->frames[left] - 1));
	if (!in_kernel && stack->frames.count)
		*location = stack->frames.items[0].location;
	return flags;
}
