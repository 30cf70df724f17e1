// SPDX-License-Identifier: GPL-2.0
/* The shared engine's precise samples and branch stacks, which on Intel are PEBS and LBR. */
#include "compat.h"
#include "sample.h"
#include "shared.h"

static void set_attr(struct perf_event_attr *attr, const struct sep_event *event)
{
	attr->precise_ip = event->precise;
	/* Otherwise PEBS batches records, and only the last reaches the overflow handler. */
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

	set_attr(attr, event);
	/* The kernel's branch history can leak its secrets. */
	if (col->owner_cred && attr->branch_sample_type)
		attr->branch_sample_type = (attr->branch_sample_type & ~SEP_BRANCH_KERNEL) |
					   SEP_BRANCH_USER;
	perf = perf_event_create_kernel_counter(attr, cpu, task, handler, context);
	if (PTR_ERR_OR_ZERO(perf) != -ENODATA)
		return perf;
	/* Some cores give a load's data source only in a group, which a module cannot make. */
	attr->sample_type &= ~PERF_SAMPLE_DATA_SRC;
	return perf_event_create_kernel_counter(attr, cpu, task, handler, context);
}

static void fill_access(struct sep_access *access, const struct perf_sample_data *data)
{
	*access = (struct sep_access){};
	if (sep_sample_data_has(data, PERF_SAMPLE_ADDR))
		access->address = data->addr;
	/* A u64 on older kernels, and a union that holds one on newer. */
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
	const struct cred *owner_cred = cpu->collection->owner_cred;
	bool withheld = owner_cred && !sep_stack_may_read(owner_cred);
	u16 flags = sep_sample_flags(regs) | (withheld && current->mm ? SEP_SAMPLE_WITHHELD : 0);
	bool has_stack = sep_sample_has_stack(cpu, event) && !(flags & SEP_SAMPLE_IDLE);
	unsigned int nr_jumps = 0;
	u32 access_size = 0, size;
	void *extras;

	if (attr->sample_type & PERF_SAMPLE_ADDR && !withheld && (!owner_cred || user_mode(regs))) {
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
	if (!sep_sample_begin(current, cpu, sample, event, flags, instruction_pointer(regs), now))
		return 0;
	size = sizeof(*sample) +
	       (has_stack ? sep_stack_add_request(cpu, sample, &stack) : stack.gap);
	if (!has_stack && user_mode(regs) && sep_sample_has_scripts(cpu))
		size += sep_stack_add_leaf(cpu, sample, task_pt_regs(current), stack.gap);
	extras = (void *)sample->frames + stack.gap_offset;
	if (access_size)
		fill_access(extras, data);
	if (nr_jumps)
		fill_branches(extras + access_size, data->br_stack, nr_jumps);
	sample->head.size = size;
	return size;
}
