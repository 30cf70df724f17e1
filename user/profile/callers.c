// SPDX-License-Identifier: GPL-2.0
#include "profile/callers.h"

void callers_init(struct callers *callers, struct locator *locator)
{
	*callers = (struct callers){ .locator = locator };
	intern_init(&callers->frames);
	unwinder_init(&callers->unwinder, locator);
}

void callers_free(struct callers *callers)
{
	intern_free(&callers->frames);
	unwinder_free(&callers->unwinder);
}

static inline uint32_t frame_row(struct callers *callers, uint32_t caller, uint32_t location,
				 uint32_t flags)
{
	uint64_t key = (uint64_t)flags << 32 | caller;
	struct intern_slot *slot = intern_find(&callers->frames, key, location);
	uint32_t row = slot->row;

	if (row)
		return row;
	row = tb7_add(callers->locator->writer, TB7_FRAMES,
		      &(struct tb7_frame){ caller, location, flags });
	return intern_fill(&callers->frames, slot, (struct intern_slot){ key, location, row });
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
	struct stack_place last = { sample->ip, true };

	unwinder->places.count = 0;
	if (sample->head.flags & SEP_SAMPLE_WITHHELD || (in_kernel && !sample->nr_user))
		return true;
	for (size_t i = 0; i < sample->nr_user; i++) {
		bool exact = in_kernel && !i;

		if (!exact && !space_find(&process->space, user[i] - 1))
			break;
		last = (struct stack_place){ user[i] - !exact, exact };
		*array_push(&unwinder->places) = last;
	}
	return unwind_ends_chain(unwinder, process, last);
}

void callers_locate(struct callers *callers, struct process *process,
		    const struct sep_sample *sample, const struct sep_user_stack *copy,
		    struct tb7_sample *row)
{
	struct unwinder *unwinder = &callers->unwinder;
	/* The copy of a sample in user mode begins with the sample's own place. */
	size_t first = copy && !(sample->head.flags & SEP_SAMPLE_KERNEL);
	size_t room = sample->nr_kernel < SEP_MAX_FRAMES ? SEP_MAX_FRAMES - sample->nr_kernel : 0;
	uint32_t frame = 0;

	if (!(copy ? unwind_copy(unwinder, process, copy, first + room) :
		     take_chain(unwinder, process, sample)))
		row->flags |= TB7_SAMPLE_CUT;
	for (size_t i = unwinder->places.count; i-- > first;) {
		struct stack_place place = unwinder->places.items[i];
		uint32_t location = locate_user(callers->locator, process, place.address);

		frame = frame_row(callers, frame, location, place.exact ? TB7_FRAME_EXACT : 0);
	}
	for (size_t i = sample->nr_kernel; i--;)
		frame = frame_row(callers, frame,
				  locate_kernel(callers->locator, sample->frames[i] - 1), 0);
	row->frame = frame;
}
