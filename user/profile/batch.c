// SPDX-License-Identifier: GPL-2.0
#include "profile/batch.h"

void batch_init(struct batch *batch, struct tb7_writer *writer, struct tasks *tasks,
		unsigned int nr_events)
{
	*batch = (struct batch){
		.writer = writer,
		.nr_events = nr_events,
		.samples = xmalloc(TB7_MAX_ROWS * sizeof(*batch->samples)),
		.sorted = xmalloc(TB7_MAX_ROWS * sizeof(*batch->sorted)),
		.lanes = xcalloc((size_t)(TB7_MAX_CPU + 1) * nr_events, sizeof(*batch->lanes)),
	};
	locator_init(&batch->locator, writer, tasks);
	parts_init(&batch->parts, &batch->locator);
	callers_init(&batch->callers, &batch->locator);
}

void batch_free(struct batch *batch)
{
	callers_free(&batch->callers);
	parts_free(&batch->parts);
	locator_free(&batch->locator);
	free(batch->lanes);
	free(batch->samples);
	free(batch->sorted);
}

static inline void locate(struct batch *batch, const struct sep_sample *sample,
			  struct tb7_sample *row)
{
	struct locator *locator = &batch->locator;
	struct thread *thread = tasks_sampled(locator->tasks, &sample->head);
	const struct sep_user_stack *copy = NULL;
	unsigned int flags = sample->head.flags;

	row->thread = thread->row;
	locator->time = sample->head.time;
	if (flags & SEP_SAMPLE_GUEST) {
		row->location = locate_in(locator, locator->guest_module, sample->ip);
		return;
	}
	row->flags = (flags & SEP_SAMPLE_CUT ? TB7_SAMPLE_CUT : 0) |
		     (flags & SEP_SAMPLE_WITHHELD ? TB7_SAMPLE_WITHHELD : 0);
	if (flags & SEP_SAMPLE_KERNEL)
		row->location = locate_kernel(locator, sample->ip);
	else
		row->location = locate_user(locator, thread->process, sample->ip);
	if (flags & SAMPLE_PARTS)
		copy = parts_locate(&batch->parts, thread->process, sample, row);
	if (batch->has_stacks || sample->nr_kernel || sample->nr_user)
		callers_locate(&batch->callers, thread->process, sample, copy, row);
}

void batch_locate(struct batch *batch, const struct sep_sample *sample, struct tb7_sample *row)
{
	locate(batch, sample, row);
}

/* Takes in the row that follows the last. */
static inline void commit(struct batch *batch, const struct tb7_sample *row)
{
	size_t lane = row->cpu * batch->nr_events + row->event;

	batch->lanes[lane]++;
	if (lane >= batch->nr_lanes)
		batch->nr_lanes = lane + 1;
	if (++batch->count == TB7_MAX_ROWS)
		batch_write(batch);
}

void batch_add(struct batch *batch, unsigned int cpu, const struct sep_sample *sample)
{
	struct tb7_sample *row = &batch->samples[batch->count];

	*row = (struct tb7_sample){
		.cpu = cpu,
		.event = sample->event,
		.time = sample->head.time / BATCH_TICK_NS,
	};
	if (sample->head.flags & SEP_SAMPLE_IDLE)
		row->flags = TB7_SAMPLE_IDLE;
	else
		locate(batch, sample, row);
	commit(batch, row);
}

void batch_add_row(struct batch *batch, const struct tb7_sample *row)
{
	batch->samples[batch->count] = *row;
	commit(batch, row);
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
