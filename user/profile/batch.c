// SPDX-License-Identifier: GPL-2.0
#include "profile/batch.h"

/* A sample without these, and without a stack, is just a thread at a place. */
#define NOT_PLAIN								\
	(SEP_SAMPLE_IDLE | SEP_SAMPLE_GUEST | SEP_SAMPLE_CUT | SEP_SAMPLE_WITHHELD |	\
	 SAMPLE_PARTS | SAMPLE_UNSAMPLED)

void batch_init(struct batch *batch, struct tb7_writer *writer, struct tasks *tasks,
		unsigned int nr_events)
{
	*batch = (struct batch){};
	lanes_init(&batch->lanes, writer, nr_events);
	locator_init(&batch->locator, writer, tasks);
	parts_init(&batch->parts, &batch->locator);
	callers_init(&batch->callers, &batch->locator);
}

void batch_free(struct batch *batch)
{
	callers_free(&batch->callers);
	parts_free(&batch->parts);
	locator_free(&batch->locator);
	lanes_free(&batch->lanes);
}

static inline uint32_t locate_ip(struct locator *locator, struct process *process,
				 const struct sep_sample *sample)
{
	locator->time = sample->head.time;
	if (sample->head.flags & SEP_SAMPLE_KERNEL)
		return locate_kernel(locator, sample->ip);
	return locate_user(locator, process, sample->ip);
}

static bool has_stack(const struct batch *batch, const struct sep_sample *sample)
{
	return batch->has_stacks | sample->nr_kernel | sample->nr_user;
}

void batch_locate(struct batch *batch, const struct sep_sample *sample, struct tb7_sample *row)
{
	struct locator *locator = &batch->locator;
	struct thread *thread = tasks_sampled(locator->tasks, &sample->head);
	const struct sep_user_stack *copy = NULL;
	unsigned int flags = sample->head.flags;

	row->thread = thread->row;
	if (flags & SEP_SAMPLE_GUEST) {
		row->location = locate_in(locator, locator->guest_module, sample->ip);
		return;
	}
	row->flags = (flags & SEP_SAMPLE_CUT ? TB7_SAMPLE_CUT : 0) |
		     (flags & SEP_SAMPLE_WITHHELD ? TB7_SAMPLE_WITHHELD : 0);
	row->location = locate_ip(locator, thread->process, sample);
	if (flags & SAMPLE_PARTS)
		copy = parts_locate(&batch->parts, thread->process, sample, row);
	if (has_stack(batch, sample))
		callers_locate(&batch->callers, thread->process, sample, copy, row);
}

static inline struct tb7_sample begin_row(unsigned int cpu, const struct sep_sample *sample)
{
	return (struct tb7_sample){
		.cpu = cpu,
		.event = sample->event,
		.time = sample->head.time / BATCH_TICK_NS,
	};
}

/* Out of line, so that a plain sample does not pay for a whole row in memory. */
__attribute__((noinline))
static void add_any(struct batch *batch, unsigned int cpu, const struct sep_sample *sample)
{
	struct tb7_sample row = begin_row(cpu, sample);

	if (sample->head.flags & SEP_SAMPLE_IDLE) {
		row.flags = TB7_SAMPLE_IDLE;
	} else if (sample->head.flags & SAMPLE_UNSAMPLED) {
		row.thread = tasks_last_row(batch->locator.tasks, &sample->head);
		row.location = locate_unsampled(&batch->locator);
	} else {
		batch_locate(batch, sample, &row);
	}
	lanes_add(&batch->lanes, &row);
}

static __always_inline void add_plain(struct batch *batch, unsigned int cpu,
				      const struct thread *thread, const struct sep_sample *sample)
{
	uint32_t location = locate_ip(&batch->locator, thread->process, sample);
	struct tb7_sample row = begin_row(cpu, sample);

	row.thread = thread->row;
	row.location = location;
	lanes_add_plain(&batch->lanes, &row);
}

static inline bool is_plain(const struct batch *batch, const struct sep_sample *sample)
{
	return !(sample->head.flags & NOT_PLAIN) && !has_stack(batch, sample);
}

void batch_add(struct batch *batch, unsigned int cpu, const struct sep_sample *sample)
{
	if (is_plain(batch, sample))
		add_plain(batch, cpu, tasks_sampled(batch->locator.tasks, &sample->head), sample);
	else
		add_any(batch, cpu, sample);
}

/* In all but time. It compiles to two comparisons. */
static inline bool are_alike(const struct sep_record *a, const struct sep_record *b)
{
	const size_t task = offsetof(struct sep_record, pid);

	return !memcmp(a, b, offsetof(struct sep_record, time)) &&
	       !memcmp((const char *)a + task, (const char *)b + task, sizeof(*a) - task);
}

size_t batch_add_streak(struct batch *batch, unsigned int cpu, const struct streak *streak,
			uint32_t events)
{
	const struct sep_sample *sample = streak->samples, *end = sample + streak->most;
	const struct sep_record first = sample->head;
	const uint64_t until = streak->until;
	const struct thread *thread;

	if (first.size != sizeof(*sample) || first.time > until || !is_plain(batch, sample))
		return 0;
	thread = tasks_sampled(batch->locator.tasks, &first);
	if (thread->exited || thread->process->ended)
		return 0;
	do
		add_plain(batch, cpu, thread, sample);
	while (++sample < end && are_alike(&sample->head, &first) && sample->head.time <= until &&
	       sample->event < SEP_MAX_EVENTS && events >> sample->event & 1);
	return (size_t)(sample - streak->samples);
}
