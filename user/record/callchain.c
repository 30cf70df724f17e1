// SPDX-License-Identifier: GPL-2.0
#include "record/callchain.h"

#define MULTIPLIER UINT64_C(0xd1342543de82ef95)

/* The stack at hand. Its frames are counted from the outermost, user ones first. */
struct chain {
	struct resolver *resolver;
	struct process *process;
	const struct user_frame *user_end;
	const __u64 *kernel_end;
	size_t nr_user, depth;
};

/* A frame, as far as it can be known without a lookup. */
struct step {
	uint64_t offset;	/* in @module; without one, a location */
	uint32_t module;
	uint32_t flags;
};

void callchain_init(struct callchain *callchain, struct resolver *resolver)
{
	/* The address is randomized, so a program cannot choose stacks whose hashes collide. */
	*callchain = (struct callchain){ .resolver = resolver, .seed = (uintptr_t)callchain };
	rowcache_init(&callchain->frames);
	unwinder_init(&callchain->unwinder, resolver);
}

void callchain_free(struct callchain *callchain)
{
	rowcache_free(&callchain->frames);
	unwinder_free(&callchain->unwinder);
	free(callchain->paths.items);
}

static struct user_frame exact_frame(struct process *process, uint64_t address)
{
	return (struct user_frame){ address, maps_find(&process->maps, address), true };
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
		entries[count] = (struct user_frame){ address, mapping, false };
	}
	unwinder->entries.count = count;
	return unwind_ends_chain(unwinder, process,
				 count ? entries[count - 1] : exact_frame(process, sample->ip));
}

static __always_inline struct step user_step(const struct chain *chain, size_t index)
{
	const struct user_frame *entry = chain->user_end - 1 - index;
	uint32_t flags = entry->exact ? TB7_FRAME_EXACT : 0;
	const struct mapping *mapping = entry->mapping;

	/* This may give the mapping its module, and the frame's key must then be the final one. */
	if (!mapping || !mapping->module) {
		uint32_t location = resolve_user(chain->resolver, chain->process, entry->address);

		if (!mapping || !mapping->module)
			return (struct step){ location, 0, flags };
	}
	return (struct step){ entry->address - mapping->bias, mapping->module, flags };
}

static inline struct step kernel_step(const struct chain *chain, size_t index)
{
	uint64_t address = *(chain->kernel_end - 1 - (index - chain->nr_user)) - 1;
	struct resolver *resolver = chain->resolver;

	/* Likewise, this one can set @loaded_start. */
	if (address >= resolver->loaded_start) {
		uint32_t location = resolve_kernel_code(resolver, address);

		if (address >= resolver->loaded_start)
			return (struct step){ location, 0, 0 };
	}
	return (struct step){ address - KERNEL_BASE, resolver->kernel_module, 0 };
}

/* Only this hash tells apart call chains of one depth: under 1 lookup in 10^13 collides. */
static inline uint64_t extend(uint64_t path, struct step step)
{
	uint64_t factor = MULTIPLIER + 4 * (uint64_t)step.module + 2 * (uint64_t)step.flags;
	__uint128_t product = (__uint128_t)(path ^ step.offset) * factor;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t add_frame(const struct chain *chain, size_t index, uint32_t caller)
{
	struct step step = index < chain->nr_user ? user_step(chain, index) :
						    kernel_step(chain, index);
	uint64_t location = step.module ? resolve_in(chain->resolver, step.module, step.offset) :
					  step.offset;

	return tb7_add(chain->resolver->writer, TB7_FRAMES,
		       &(struct tb7_frame){ caller, location, step.flags });
}

/* The search begins at the innermost, so a stack that is known takes one lookup. */
static uint32_t innermost_frame(struct callchain *callchain, const struct chain *chain)
{
	uint64_t *paths = array_reserve(&callchain->paths, chain->depth), path = callchain->seed;
	uint32_t frame = 0, at;

	for (at = 0; at < chain->nr_user; at++)
		paths[at] = (path = extend(path, user_step(chain, at)));
	for (; at < chain->depth; at++)
		paths[at] = (path = extend(path, kernel_step(chain, at)));
	for (; at; at--) {
		frame = rowcache_find(&callchain->frames, paths[at - 1], at - 1)->row;
		if (frame)
			break;
	}
	for (; at < chain->depth; at++) {
		frame = add_frame(chain, at, frame);
		rowcache_fill(&callchain->frames, rowcache_find(&callchain->frames, paths[at], at),
			      (struct rowcache_slot){ paths[at], at, frame });
	}
	return frame;
}

void callchain_resolve(struct callchain *callchain, struct process *process,
		       const struct sep_sample *sample, const struct sep_user_stack *copy,
		       struct tb7_sample *row)
{
	struct unwinder *unwinder = &callchain->unwinder;
	/* The copy of a sample in user mode begins with the sample's own address. */
	size_t first = copy && !(sample->head.flags & SEP_SAMPLE_KERNEL);
	size_t room = sample->nr_kernel < SEP_MAX_FRAMES ? SEP_MAX_FRAMES - sample->nr_kernel : 0;
	struct chain chain = {
		callchain->resolver, process, .kernel_end = sample->frames + sample->nr_kernel,
	};

	if (!(copy ? unwind_copy(unwinder, process, copy, first + room) :
		     take_frame_pointers(unwinder, process, sample)))
		row->flags |= TB7_SAMPLE_CUT;
	if (unwinder->entries.count > first) {
		chain.user_end = unwinder->entries.items + unwinder->entries.count;
		chain.nr_user = unwinder->entries.count - first;
	}
	chain.depth = chain.nr_user + sample->nr_kernel;
	row->frame = innermost_frame(callchain, &chain);
}
