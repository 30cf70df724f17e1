// SPDX-License-Identifier: GPL-2.0
#include "compat.h"
#include "precise.h"
#include "sample.h"

static void ask(struct perf_event_attr *attr, const struct sep_event *event)
{
	attr->precise_ip = event->precise;
	/* Otherwise PEBS gathers records, and all but the last go past the overflow handler. */
	attr->wakeup_events = 1;
	if (event->flags & SEP_EVENT_MEMORY)
		attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	if (!event->branches)
		return;
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	/* Newer kernels cut the branches to this, and only the system call gives it a default. */
	attr->sample_max_stack = SEP_MAX_BRANCHES;
	attr->branch_sample_type = event->branches;
	if (!(event->branches & (SEP_BRANCH_USER | SEP_BRANCH_KERNEL)))
		attr->branch_sample_type |= (attr->exclude_user ? 0 : SEP_BRANCH_USER) |
					    (attr->exclude_kernel ? 0 : SEP_BRANCH_KERNEL);
}

struct perf_event *sep_precise_create(struct perf_event_attr *attr, const struct sep_event *event,
				      struct sep_collection *col, int cpu, struct task_struct *task,
				      perf_overflow_handler_t handler, void *context)
{
	struct perf_event *perf;

	ask(attr, event);
	/* The kernel's branches can spell out its secrets. */
	if (col->viewer && attr->branch_sample_type)
		attr->branch_sample_type = (attr->branch_sample_type & ~SEP_BRANCH_KERNEL) |
					   SEP_BRANCH_USER;
	perf = perf_event_create_kernel_counter(attr, cpu, task, handler, context);
	if (PTR_ERR_OR_ZERO(perf) != -ENODATA)
		return perf;
	/* Some cores give a load's source only in a group, and kernel counters have none. */
	attr->sample_type &= ~PERF_SAMPLE_DATA_SRC;
	return perf_event_create_kernel_counter(attr, cpu, task, handler, context);
}

static void fill_access(struct sep_access *access, const struct perf_sample_data *data)
{
	*access = (struct sep_access){};
	if (sep_sample_data_has(data, PERF_SAMPLE_ADDR))
		access->address = data->addr;
	/* A number, or a union that holds one. */
	if (sep_sample_data_has(data, PERF_SAMPLE_WEIGHT))
		memcpy(&access->latency, &data->weight, sizeof(access->latency));
	if (sep_sample_data_has(data, PERF_SAMPLE_DATA_SRC))
		access->source = data->data_src.val;
}

static void fill_branches(struct sep_branches *list, const struct perf_branch_stack *stack,
			  unsigned int count)
{
	unsigned int i;

	list->count = count;
	for (i = 0; i < count; i++) {
		const struct perf_branch_entry *entry = &stack->entries[i];

		list->jumps[i] = (struct sep_jump){
			.from = entry->from,
			.to = entry->to,
			.flags = (entry->mispred ? SEP_JUMP_MISPREDICTED : 0) |
				 (entry->predicted ? SEP_JUMP_PREDICTED : 0),
			.cycles = entry->cycles,
		};
	}
}

u32 sep_precise_fill(struct sep_cpu *cpu, struct sep_sample *sample, unsigned int event,
		     const struct perf_event_attr *attr, const struct perf_sample_data *data,
		     struct pt_regs *regs, u64 now)
{
	/* PEBS gives the address of the event, with the other registers of the interrupt. */
	struct sep_stack_request stack = { .regs = regs, .inexact = attr->precise_ip };
	const struct cred *viewer = cpu->collection->viewer;
	bool withheld = viewer && !sep_may_read_current(viewer);
	u16 flags = sep_sample_flags(regs) | (withheld && current->mm ? SEP_SAMPLE_WITHHELD : 0);
	unsigned int nr_jumps = 0;
	u32 access_size = 0, size;
	void *parts;

	if (attr->sample_type & PERF_SAMPLE_ADDR && !withheld && (!viewer || user_mode(regs))) {
		flags |= SEP_SAMPLE_ACCESS;
		access_size = sizeof(struct sep_access);
	}
	if (attr->branch_sample_type && !withheld &&
	    sep_sample_data_has(data, PERF_SAMPLE_BRANCH_STACK) && data->br_stack)
		nr_jumps = min_t(u64, data->br_stack->nr, SEP_MAX_BRANCHES);
	stack.gap = access_size;
	if (nr_jumps) {
		flags |= SEP_SAMPLE_BRANCHES;
		stack.gap += sizeof(struct sep_branches) + nr_jumps * sizeof(struct sep_jump);
	}
	if (!sep_sample_begin(cpu, sample, event, flags, regs->ip, now))
		return 0;
	size = sizeof(*sample) + (cpu->max_frames && !(flags & SEP_SAMPLE_IDLE) ?
				  sep_stack_add_as(cpu, sample, &stack) : stack.gap);
	parts = (void *)sample->frames + stack.gap_offset;
	if (access_size)
		fill_access(parts, data);
	if (nr_jumps)
		fill_branches(parts + access_size, data->br_stack, nr_jumps);
	sample->head.size = size;
	return size;
}
