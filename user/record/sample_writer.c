// SPDX-License-Identifier: GPL-2.0
#include "record/sample_writer.h"

#include <sys/param.h>

#include "base/bytes.h"

#define SAMPLE_EXTRAS								\
	(SEP_SAMPLE_ACCESS | SEP_SAMPLE_BRANCHES | SEP_SAMPLE_SCRIPTS | SEP_SAMPLE_MISS |	\
	 SEP_SAMPLE_STACK)
/* A sample without these, and without a stack, is just a thread at a location. */
#define NOT_PLAIN								\
	(SEP_SAMPLE_IDLE | SEP_SAMPLE_GUEST | SEP_SAMPLE_CUT | SEP_SAMPLE_WITHHELD |	\
	 SAMPLE_EXTRAS | SAMPLE_UNSAMPLED)

void sample_writer_init(struct sample_writer *samples, struct machine *machine,
			const struct recorder_setup *setup, unsigned int nr_events)
{
	struct tb7_writer *writer = machine->dsos.writer;
	const char *stacks = setup->run.stacks;

	*samples = (struct sample_writer){};
	for (unsigned int i = 0; stacks && strcmp(stacks, "none") != 0 && i < setup->nr_events; i++)
		samples->has_stacks[i] = !(setup->events[i].event.flags & SEP_EVENT_NO_STACK);
	sample_columns_init(&samples->buffer, writer, nr_events);
	resolver_init(&samples->resolver, machine, setup->kernel_build_id);
	samples->resolver.kcode.query_symbol = setup->host ? setup->kernel_symbol : NULL;
	samples->resolver.kcode.context = setup->context;
	rowcache_init(&samples->edges);
	rowcache_init(&samples->branches);
	callchain_init(&samples->callchain, &samples->resolver, setup->rules, setup->scripts);
}

void sample_writer_free(struct sample_writer *samples)
{
	callchain_free(&samples->callchain);
	rowcache_free(&samples->edges);
	rowcache_free(&samples->branches);
	resolver_free(&samples->resolver);
	sample_columns_free(&samples->buffer);
}

/* NULL, and for every later part too, if the record is too short. */
static const void *take(struct bytes *rest, size_t size)
{
	return bytes_take(rest, size).at;
}

/* Among a process's data mappings, the field @module holds a row of regions instead. */
static uint32_t region_row(struct sample_writer *samples, struct process *process, uint64_t address)
{
	struct mapping *mapping = maps_find(&process->data, address);

	if (!mapping)
		return 0;
	if (!mapping->module)
		mapping->module = tb7_add(samples->resolver.writer, TB7_REGIONS,
					  &(struct tb7_region){ process->row, mapping->start,
								mapping->end - mapping->start,
								mapping->dso->identity.path });
	return mapping->module;
}

static uint32_t resolve_branch_end(struct sample_writer *samples, struct process *process,
				   uint64_t address)
{
	return address >> 63 ? resolve_kernel(&samples->resolver, address) :
			       resolve_user(&samples->resolver, process, address);
}

/* The key is too long for one cache, so the edge, which is all but @older, is numbered first. */
static uint32_t branch_row(struct sample_writer *samples, const struct tb7_branch *branch)
{
	struct rowcache_slot edge = { branch->from << 32 | branch->to,
				      (uint32_t)(branch->flags << 16 | branch->cycles), 0 };
	struct rowcache_slot *slot = rowcache_find(&samples->edges, edge.key, edge.subkey);
	struct rowcache_slot link = { branch->older, slot->row, 0 };

	if (!link.subkey) {
		edge.row = ++samples->nr_edges;
		link.subkey = rowcache_fill(&samples->edges, slot, edge);
	}
	slot = rowcache_find(&samples->branches, link.key, link.subkey);
	if (slot->row)
		return slot->row;
	link.row = tb7_add(samples->resolver.writer, TB7_BRANCHES, branch);
	return rowcache_fill(&samples->branches, slot, link);
}

static uint32_t resolve_branches(struct sample_writer *samples, struct process *process,
				 struct bytes *rest)
{
	const struct sep_branches *list = take(rest, sizeof(*list));
	uint32_t older = 0;

	if (!list || !take(rest, list->count > SEP_MAX_BRANCHES ?
				 SIZE_MAX : list->count * sizeof(list->jumps[0])))
		return 0;
	for (size_t i = list->count; i--;) {
		const struct sep_jump *jump = &list->jumps[i];
		struct tb7_branch branch = {
			.older = older,
			.flags = jump->flags & (SEP_JUMP_MISPREDICTED | SEP_JUMP_PREDICTED),
			.cycles = MIN(jump->cycles, UINT16_MAX),
		};

		branch.from = resolve_branch_end(samples, process, jump->from);
		branch.to = resolve_branch_end(samples, process, jump->to);
		older = branch_row(samples, &branch);
	}
	return older;
}

/*
 * After its frames a sample may have a data access, branches, a runtime's frames, a miss and a copy
 * of the stack. This puts the first two into @row, and returns the others.
 */
static struct stack_parts resolve_extras(struct sample_writer *samples, struct process *process,
					 const struct sep_sample *sample, struct tb7_sample *row)
{
	const void *start = sample->frames + sample->nr_kernel + sample->nr_user;
	struct bytes rest = bytes_between(start, (const uint8_t *)sample + sample->head.size);
	const struct sep_user_stack *copy = NULL;
	const struct sep_scripts *scripts = NULL;
	const struct sep_access *access = NULL;
	const struct sep_miss *miss = NULL;

	if (sample->head.flags & SEP_SAMPLE_ACCESS)
		access = take(&rest, sizeof(*access));
	if (access) {
		row->address = access->address;
		row->weight = access->latency;
		row->detail = access->source;
		row->link = region_row(samples, process, access->address);
	}
	if (sample->head.flags & SEP_SAMPLE_BRANCHES)
		row->branch = resolve_branches(samples, process, &rest);
	if (sample->head.flags & SEP_SAMPLE_SCRIPTS)
		scripts = take(&rest, sizeof(*scripts));
	if (scripts && !take(&rest, scripts->count * sizeof(scripts->frames[0])))
		scripts = NULL;
	if (sample->head.flags & SEP_SAMPLE_MISS)
		miss = take(&rest, sizeof(*miss));
	if (sample->head.flags & SEP_SAMPLE_STACK)
		copy = take(&rest, sizeof(*copy));
	return (struct stack_parts){ miss, copy && take(&rest, copy->size) ? copy : NULL, scripts };
}

static inline uint32_t resolve_ip(struct resolver *resolver, struct process *process,
				  const struct sep_sample *sample)
{
	resolver->time = sample->head.time;
	if (sample->head.flags & SEP_SAMPLE_KERNEL)
		return resolve_kernel(resolver, sample->ip);
	return resolve_user(resolver, process, sample->ip);
}

static bool has_stack(const struct sample_writer *samples, const struct sep_sample *sample)
{
	return samples->has_stacks[sample->event] | sample->nr_kernel | sample->nr_user;
}

/* False unless the sample is in a known file's code, or in the kernel's own. */
static bool hold_location(struct resolver *resolver, struct process *process,
			  const struct sep_sample *sample, struct held_sample *held)
{
	if (sample->head.flags & SEP_SAMPLE_KERNEL) {
		if (sample->ip >= resolver->loaded_start)
			return false;
		held->module = resolver->kernel_module;
		held->offset = sample->ip - KERNEL_BASE;
	} else {
		const struct mapping *mapping = maps_find(&process->maps, sample->ip);

		if (!mapping || !mapping->module)
			return false;
		held->module = mapping->module;
		held->offset = sample->ip - mapping->bias;
	}
	rowcache_prefetch(&resolver->locations, held->offset, held->module);
	resolver->time = sample->head.time;
	return true;
}

/* Even without a stack, such a sample has a frame if it is in an interpreter's own code. */
static void resolve_scripts(struct sample_writer *samples, struct process *process,
			    const struct sep_sample *sample, struct held_sample *held)
{
	struct tb7_sample *row = &held->row;
	struct stack_parts parts;

	samples->resolver.time = sample->head.time;
	parts = resolve_extras(samples, process, sample, row);
	row->location = 0;
	if (parts.scripts) {
		row->flags |= callchain_take_scripts(&samples->callchain, process, sample, parts,
						     held->has_stack, &row->location);
	}
	held->has_stack = parts.scripts;
	if (!row->location)
		row->location = resolve_ip(&samples->resolver, process, sample);
}

/* All that needs the sample itself, or the machine as it is now. */
static void begin_resolving(struct sample_writer *samples, const struct sep_sample *sample,
			    struct held_sample *held)
{
	struct resolver *resolver = &samples->resolver;
	struct thread *thread = machine_sampled(resolver->machine, &sample->head);
	unsigned int flags = sample->head.flags;
	struct tb7_sample *row = &held->row;
	struct stack_parts parts = {};

	row->thread = thread->row;
	if (flags & SEP_SAMPLE_GUEST) {
		row->location = resolve_in(resolver, resolver->guest_module, sample->ip);
		return;
	}
	row->flags = (flags & SEP_SAMPLE_CUT ? TB7_SAMPLE_CUT : 0) |
		     (flags & SEP_SAMPLE_WITHHELD ? TB7_SAMPLE_WITHHELD : 0);
	held->has_stack = has_stack(samples, sample);
	if (flags & SEP_SAMPLE_SCRIPTS) {
		resolve_scripts(samples, thread->process, sample, held);
		return;
	}
	if (!hold_location(resolver, thread->process, sample, held))
		row->location = resolve_ip(resolver, thread->process, sample);
	if (flags & SAMPLE_EXTRAS)
		parts = resolve_extras(samples, thread->process, sample, row);
	if (held->has_stack)
		row->flags |= callchain_take(&samples->callchain, thread->process, sample, parts);
}

static void end_resolving(struct sample_writer *samples, struct held_sample *held)
{
	if (held->has_stack)
		held->row.frame = callchain_frame(&samples->callchain);
	if (held->module)
		held->row.location = resolve_in(&samples->resolver, held->module, held->offset);
	held->has_stack = false;
	held->module = 0;
}

static struct held_sample *held_at(struct sample_writer *samples, unsigned int index)
{
	return &samples->held[(samples->oldest + index) % MOST_HELD];
}

static void add_oldest(struct sample_writer *samples)
{
	struct held_sample *held = held_at(samples, 0);

	end_resolving(samples, held);
	sample_columns_add(&samples->buffer, &held->row);
	samples->oldest = --samples->nr_held ? samples->oldest + 1 : 0;
}

void sample_writer_settle(struct sample_writer *samples)
{
	while (samples->nr_held)
		add_oldest(samples);
}

void sample_writer_resolve(struct sample_writer *samples, const struct sep_sample *sample,
			   struct tb7_sample *row)
{
	struct held_sample held = { .row = *row };

	sample_writer_settle(samples);
	begin_resolving(samples, sample, &held);
	end_resolving(samples, &held);
	*row = held.row;
}

/* In place: copying a row that has just been made stalls the CPU. */
static inline void begin_row(struct tb7_sample *row, unsigned int cpu,
			     const struct sep_sample *sample)
{
	static const struct tb7_sample empty;

	*row = empty;
	row->cpu = cpu;
	row->event = sample->event;
	row->time = sample->head.time / SAMPLE_TICK_NS;
}

/* Out of line, so that a plain sample does not pay for a whole row in memory. */
__attribute__((noinline))
void sample_writer_add_weighted(struct sample_writer *samples, unsigned int cpu,
				const struct sep_sample *sample, uint64_t period)
{
	struct held_sample *held;

	machine_prefetch(samples->resolver.machine, sample->head.tid);
	if (samples->nr_held && held_at(samples, samples->nr_held - 1)->has_stack)
		sample_writer_settle(samples);
	else if (samples->nr_held == MOST_HELD)
		add_oldest(samples);
	held = held_at(samples, samples->nr_held++);
	begin_row(&held->row, cpu, sample);
	held->row.period = period;
	held->row.task = samples->task;
	if (sample->head.flags & SEP_SAMPLE_IDLE) {
		held->row.flags = TB7_SAMPLE_IDLE;
	} else if (sample->head.flags & SAMPLE_UNSAMPLED) {
		held->row.thread = machine_last_row(samples->resolver.machine, &sample->head);
		held->row.location = resolve_unsampled(&samples->resolver);
	} else {
		begin_resolving(samples, sample, held);
	}
	if (samples->nr_held == 1 && !held->has_stack && !held->module)
		add_oldest(samples);
}

void sample_writer_add(struct sample_writer *samples, unsigned int cpu,
		       const struct sep_sample *sample)
{
	const struct thread *thread;
	struct tb7_sample row;
	uint32_t location;

	if (sample->head.flags & NOT_PLAIN || has_stack(samples, sample) || samples->task) {
		sample_writer_add_weighted(samples, cpu, sample, 0);
		return;
	}
	thread = machine_sampled(samples->resolver.machine, &sample->head);
	location = resolve_ip(&samples->resolver, thread->process, sample);
	begin_row(&row, cpu, sample);
	row.thread = thread->row;
	row.location = location;
	sample_columns_add_plain(&samples->buffer, &row);
}
