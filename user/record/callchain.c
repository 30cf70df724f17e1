// SPDX-License-Identifier: GPL-2.0
#include "profile/callers.h"

#define MULTIPLIER UINT64_C(0xd1342543de82ef95)

/* The stack at hand. Its frames are counted from the outermost, user ones first. */
struct chain {
	struct locator *locator;
	struct process *process;
	const struct stack_place *user_end;
	const __u64 *kernel_end;
	size_t nr_user, depth;
};

/* A frame, as far as it can be known without a lookup. */
struct step {
	uint64_t offset;	/* in @module; without one, a location */
	uint32_t module;
	uint32_t flags;
};

void callers_init(struct callers *callers, struct locator *locator)
{
	*callers = (struct callers){ .locator = locator, .seed = monotonic_ns() };
	intern_init(&callers->frames);
	unwinder_init(&callers->unwinder, locator);
}

void callers_free(struct callers *callers)
{
	intern_free(&callers->frames);
	unwinder_free(&callers->unwinder);
	free(callers->paths.items);
}

static struct stack_place exact_place(struct process *process, uint64_t address)
{
	return (struct stack_place){ address, space_find(&process->space, address), true };
}

/*
 * A return address may lie past the end of its function, so the byte before it
 * is kept. One that is in no executable mapping is whatever data a false frame
 * pointer led to: the stack ends there, and the data stays out of the file.
 */
static bool take_chain(struct unwinder *unwinder, struct process *process,
		       const struct sep_sample *sample)
{
	bool in_kernel = sample->head.flags & SEP_SAMPLE_KERNEL;
	const __u64 *user = sample->frames + sample->nr_kernel;
	struct stack_place *places;
	size_t count = 0;

	unwinder->places.count = 0;
	if (sample->head.flags & SEP_SAMPLE_WITHHELD || (in_kernel && !sample->nr_user))
		return true;
	places = array_reserve(&unwinder->places, sample->nr_user + 1U);
	if (in_kernel)
		places[count++] = exact_place(process, user[0]);
	for (size_t end = sample->nr_user; count < end; count++) {
		uint64_t address = user[count] - 1;
		struct mapping *mapping = space_find(&process->space, address);

		if (!mapping)
			break;
		places[count] = (struct stack_place){ address, mapping, false };
	}
	unwinder->places.count = count;
	return unwind_ends_chain(unwinder, process,
				 count ? places[count - 1] : exact_place(process, sample->ip));
}

static __always_inline struct step user_step(const struct chain *chain, size_t index)
{
	const struct stack_place *place = chain->user_end - 1 - index;
	uint32_t flags = place->exact ? TB7_FRAME_EXACT : 0;
	const struct mapping *mapping = place->mapping;

	/* The call can give the mapping a module, and a frame has one key before and after. */
	if (!mapping || !mapping->module) {
		uint32_t location = locate_user(chain->locator, chain->process, place->address);

		if (!mapping || !mapping->module)
			return (struct step){ location, 0, flags };
	}
	return (struct step){ place->address - mapping->bias, mapping->module, flags };
}

static inline struct step kernel_step(const struct chain *chain, size_t index)
{
	uint64_t address = *(chain->kernel_end - 1 - (index - chain->nr_user)) - 1;
	struct locator *locator = chain->locator;

	/* Likewise, this one can set @loaded_start. */
	if (address >= locator->loaded_start) {
		uint32_t location = locate_loaded(locator, address);

		if (address >= locator->loaded_start)
			return (struct step){ location, 0, 0 };
	}
	return (struct step){ address - KERNEL_BASE, locator->kernel_module, 0 };
}

/* Paths of one depth are told apart by this alone: it fails less than once in 10^13 lookups. */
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
	uint64_t location = step.module ? locate_in(chain->locator, step.module, step.offset) :
					  step.offset;

	return tb7_add(chain->locator->writer, TB7_FRAMES,
		       &(struct tb7_frame){ caller, location, step.flags });
}

/* The search begins at the innermost, so a stack that is known takes one lookup. */
static uint32_t innermost_frame(struct callers *callers, const struct chain *chain)
{
	uint64_t *paths = array_reserve(&callers->paths, chain->depth), path = callers->seed;
	uint32_t frame = 0, at;

	for (at = 0; at < chain->nr_user; at++)
		paths[at] = (path = extend(path, user_step(chain, at)));
	for (; at < chain->depth; at++)
		paths[at] = (path = extend(path, kernel_step(chain, at)));
	for (; at; at--) {
		frame = intern_find(&callers->frames, paths[at - 1], at - 1)->row;
		if (frame)
			break;
	}
	for (; at < chain->depth; at++) {
		frame = add_frame(chain, at, frame);
		intern_fill(&callers->frames, intern_find(&callers->frames, paths[at], at),
			    (struct intern_slot){ paths[at], at, frame });
	}
	return frame;
}

void callers_locate(struct callers *callers, struct process *process,
		    const struct sep_sample *sample, const struct sep_user_stack *copy,
		    struct tb7_sample *row)
{
	struct unwinder *unwinder = &callers->unwinder;
	/* The copy of a sample in user mode begins with the sample's own place. */
	size_t first = copy && !(sample->head.flags & SEP_SAMPLE_KERNEL);
	size_t room = sample->nr_kernel < SEP_MAX_FRAMES ? SEP_MAX_FRAMES - sample->nr_kernel : 0;
	struct chain chain = {
		callers->locator, process, .kernel_end = sample->frames + sample->nr_kernel,
	};

	if (!(copy ? unwind_copy(unwinder, process, copy, first + room) :
		     take_chain(unwinder, process, sample)))
		row->flags |= TB7_SAMPLE_CUT;
	if (unwinder->places.count > first) {
		chain.user_end = unwinder->places.items + unwinder->places.count;
		chain.nr_user = unwinder->places.count - first;
	}
	chain.depth = chain.nr_user + sample->nr_kernel;
	row->frame = innermost_frame(callers, &chain);
}
