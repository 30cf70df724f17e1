// SPDX-License-Identifier: GPL-2.0
#include "profile/batch.h"

/* Offsets from here are short numbers. */
#define KERNEL_BASE UINT64_C(0xffffffff80000000)

void batch_init(struct batch *batch, struct tb7_writer *writer, struct tasks *tasks,
		unsigned int nr_events)
{
	*batch = (struct batch){
		.writer = writer,
		.tasks = tasks,
		.nr_events = nr_events,
		.samples = xmalloc(TB7_MAX_ROWS * sizeof(*batch->samples)),
		.sorted = xmalloc(TB7_MAX_ROWS * sizeof(*batch->sorted)),
		.lanes = xcalloc((size_t)(TB7_MAX_CPU + 1) * nr_events, sizeof(*batch->lanes)),
	};
	intern_init(&batch->locations);
	intern_init(&batch->frames);
	batch->kernel_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_KERNEL, .base = KERNEL_BASE, .path = "[kernel]" });
	batch->guest_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_GUEST, .path = "[guest]" });
}

void batch_free(struct batch *batch)
{
	intern_free(&batch->locations);
	intern_free(&batch->frames);
	free(batch->stack.items);
	free(batch->lanes);
	free(batch->samples);
	free(batch->sorted);
}

__attribute__((noinline))
static uint32_t new_location(struct batch *batch, struct intern_slot *slot, uint32_t module,
			     uint64_t offset)
{
	uint32_t row = tb7_add(batch->writer, TB7_LOCATIONS,
			       &(struct tb7_location){ module, offset });

	return intern_fill(&batch->locations, slot, (struct intern_slot){ offset, module, row });
}

static inline uint32_t location_row(struct batch *batch, uint32_t module, uint64_t offset)
{
	struct intern_slot *slot = intern_find(&batch->locations, offset, module);

	return slot->row ?: new_location(batch, slot, module, offset);
}

static inline uint32_t kernel_location(struct batch *batch, uint64_t address)
{
	return location_row(batch, batch->kernel_module, address - KERNEL_BASE);
}

static inline uint32_t user_location(struct batch *batch, struct process *process,
				     uint64_t address)
{
	struct mapping *mapping = space_find(&process->space, address);

	if (!mapping)
		return location_row(batch, 0, address);
	if (!mapping->module)
		space_announce(&process->space, &batch->tasks->files, mapping, process->pid,
			       process->row);
	return location_row(batch, mapping->module, address - mapping->bias);
}

static inline uint32_t frame_row(struct batch *batch, uint32_t caller, uint32_t location,
				 uint32_t flags)
{
	uint64_t key = (uint64_t)flags << 32 | caller;
	struct intern_slot *slot = intern_find(&batch->frames, key, location);
	uint32_t row = slot->row;

	if (row)
		return row;
	row = tb7_add(batch->writer, TB7_FRAMES, &(struct tb7_frame){ caller, location, flags });
	return intern_fill(&batch->frames, slot, (struct intern_slot){ key, location, row });
}

/*
 * A return address may lie past the end of its function, so the byte before it
 * is kept. One that is in no executable mapping is whatever data a false frame
 * pointer led to: the stack is cut there, and the data stays out of the file.
 */
__attribute__((noinline))
static void locate_callers(struct batch *batch, struct process *process,
			   const struct sep_sample *sample, struct tb7_sample *row)
{
	const __u64 *user = sample->frames + sample->nr_kernel;
	size_t nr_exact = sample->head.flags & SEP_SAMPLE_KERNEL ? 1 : 0, nr_user = 0;
	uint32_t *locations = array_reserve(&batch->stack, sample->nr_user), frame = 0;

	for (; nr_user < sample->nr_user; nr_user++) {
		uint64_t address = user[nr_user] - (nr_user >= nr_exact);

		if (nr_user >= nr_exact && !space_find(&process->space, address)) {
			row->flags |= TB7_SAMPLE_CUT;
			break;
		}
		locations[nr_user] = user_location(batch, process, address);
	}
	for (size_t i = nr_user; i--;)
		frame = frame_row(batch, frame, locations[i], i < nr_exact ? TB7_FRAME_EXACT : 0);
	for (size_t i = sample->nr_kernel; i--;)
		frame = frame_row(batch, frame, kernel_location(batch, sample->frames[i] - 1), 0);
	row->frame = frame;
}

static void locate(struct batch *batch, const struct sep_sample *sample, struct tb7_sample *row)
{
	struct thread *thread = tasks_sampled(batch->tasks, &sample->head);
	unsigned int flags = sample->head.flags;

	row->thread = thread->row;
	if (flags & SEP_SAMPLE_GUEST) {
		row->location = location_row(batch, batch->guest_module, sample->ip);
		return;
	}
	row->flags = (flags & SEP_SAMPLE_CUT ? TB7_SAMPLE_CUT : 0) |
		     (flags & SEP_SAMPLE_WITHHELD ? TB7_SAMPLE_WITHHELD : 0);
	if (flags & SEP_SAMPLE_KERNEL)
		row->location = kernel_location(batch, sample->ip);
	else
		row->location = user_location(batch, thread->process, sample->ip);
	if (sample->nr_kernel || sample->nr_user)
		locate_callers(batch, thread->process, sample, row);
}

void batch_add(struct batch *batch, unsigned int cpu, const struct sep_sample *sample)
{
	struct tb7_sample *row = &batch->samples[batch->count++];
	size_t lane = (size_t)cpu * batch->nr_events + sample->event;

	*row = (struct tb7_sample){
		.cpu = cpu,
		.event = sample->event,
		.time = sample->head.time / BATCH_TICK_NS,
	};
	batch->lanes[lane]++;
	if (lane >= batch->nr_lanes)
		batch->nr_lanes = lane + 1;
	if (sample->head.flags & SEP_SAMPLE_IDLE)
		row->flags = TB7_SAMPLE_IDLE;
	else
		locate(batch, sample, row);
	if (batch->count == TB7_MAX_ROWS)
		batch_write(batch);
}

/* Within a lane the thread seldom changes and time goes in even steps, which costs few bits. */
void batch_write(struct batch *batch)
{
	const struct tb7_sample *end = batch->samples + batch->count;
	uint32_t *lanes = batch->lanes, start = 0;
	struct tb7_sample *sorted = batch->sorted;
	size_t nr_events = batch->nr_events;

	for (size_t lane = 0; lane < batch->nr_lanes; lane++) {
		uint32_t count = lanes[lane];

		lanes[lane] = start;
		start += count;
	}
	for (const struct tb7_sample *sample = batch->samples; sample < end; sample++)
		sorted[lanes[sample->cpu * nr_events + sample->event]++] = *sample;
	tb7_write(batch->writer, sorted, batch->count);
	memset(lanes, 0, batch->nr_lanes * sizeof(*lanes));
	batch->count = 0;
}
