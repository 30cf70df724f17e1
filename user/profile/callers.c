// SPDX-License-Identifier: GPL-2.0
#include "profile/callers.h"

void callers_init(struct callers *callers, struct locator *locator)
{
	*callers = (struct callers){ .locator = locator };
	intern_init(&callers->frames);
}

void callers_free(struct callers *callers)
{
	intern_free(&callers->frames);
	free(callers->stack.items);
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
 * pointer led to: the stack is cut there, and the data stays out of the file.
 */
void callers_locate(struct callers *callers, struct process *process,
		    const struct sep_sample *sample, const struct sep_user_stack *copy,
		    struct tb7_sample *row)
{
	const __u64 *user = sample->frames + sample->nr_kernel;
	size_t nr_exact = sample->head.flags & SEP_SAMPLE_KERNEL ? 1 : 0, nr_user = 0;
	uint32_t *locations = array_reserve(&callers->stack, sample->nr_user), frame = 0;

	(void)copy; /* PLACEHOLDER */
	for (; nr_user < sample->nr_user; nr_user++) {
		uint64_t address = user[nr_user] - (nr_user >= nr_exact);

		if (nr_user >= nr_exact && !space_find(&process->space, address)) {
			row->flags |= TB7_SAMPLE_CUT;
			break;
		}
		locations[nr_user] = locate_user(callers->locator, process, address);
	}
	for (size_t i = nr_user; i--;)
		frame = frame_row(callers, frame, locations[i], i < nr_exact ? TB7_FRAME_EXACT : 0);
	for (size_t i = sample->nr_kernel; i--;)
		frame = frame_row(callers, frame,
				  locate_kernel(callers->locator, sample->frames[i] - 1), 0);
	row->frame = frame;
}
