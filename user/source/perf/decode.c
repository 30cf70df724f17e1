// SPDX-License-Identifier: GPL-2.0
#include "collect/perfsample.h"

#include <asm/perf_regs.h>
#include <sys/param.h>

#include "base/util.h"

/* The fields of a sample, in perf's order; NULL for those that it lacks. */
struct fields {
	const uint64_t *address;
	const uint64_t *chain;		/* a count, and the entries */
	const uint64_t *branches;	/* likewise */
	const uint64_t *regs;		/* the ABI, and the registers */
	const uint64_t *stack;
	uint64_t stack_size;
	const uint64_t *weight, *source;
};

static struct fields find_fields(const struct perf_sample *theirs, uint64_t type)
{
	const uint64_t *at = theirs->rest;
	struct fields fields = {};

	if (type & PERF_SAMPLE_ADDR)
		fields.address = at++;
	if (type & PERF_SAMPLE_CALLCHAIN) {
		fields.chain = at;
		at += 1 + *at;
	}
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		fields.branches = at;
		at += 1 + *at * sizeof(struct perf_branch_entry) / sizeof(*at);
	}
	if (type & PERF_SAMPLE_REGS_USER) {
		fields.regs = *at == PERF_SAMPLE_REGS_ABI_NONE ? NULL : at;
		at += 1 + (fields.regs ? __builtin_popcountll(PERF_USER_REGS) : 0);
	}
	if (type & PERF_SAMPLE_STACK_USER) {
		uint64_t room = *at++;

		fields.stack = at;
		at += room / sizeof(*at);
		fields.stack_size = room ? *at++ : 0;
	}
	if (type & PERF_SAMPLE_WEIGHT)
		fields.weight = at++;
	if (type & PERF_SAMPLE_DATA_SRC)
		fields.source = at;
	return fields;
}

/* Room for @size more bytes at the end of @sample. */
static void *extend(struct sep_sample *sample, size_t size)
{
	void *end = (char *)sample + sample->head.size;

	sample->head.size += (uint32_t)size;
	return end;
}

static void add_frame(struct sep_sample *sample, uint64_t address, bool user)
{
	if (sample->nr_kernel + sample->nr_user == SEP_MAX_FRAMES)
		return;
	*(uint64_t *)extend(sample, sizeof(address)) = address;
	*(user ? &sample->nr_user : &sample->nr_kernel) += 1;
}

/* perf begins with the sampled address itself. */
static void add_chain(struct sep_sample *sample, const uint64_t *chain,
		      const struct perf_layout *layout)
{
	bool in_kernel = sample->head.flags & SEP_SAMPLE_KERNEL, user = false;
	unsigned int seen = 0;

	for (uint64_t i = 1; i <= chain[0]; i++) {
		if (chain[i] >= PERF_CONTEXT_MAX)
			user = chain[i] == PERF_CONTEXT_USER;
		else if (layout->calls && user && sample->nr_user == in_kernel)
			return;
		else if (seen++ && (user || in_kernel))
			add_frame(sample, chain[i], user);
	}
	if (seen >= layout->max_stack)
		sample->head.flags |= SEP_SAMPLE_CUT;
}

/* Frames are return addresses, of which the byte before is kept: here, the call's first. */
static void add_calls(struct sep_sample *sample, const uint64_t *branches,
		      const struct perf_layout *layout)
{
	const struct perf_branch_entry *entries = (const void *)(branches + 1);

	if (sample->head.flags & SEP_SAMPLE_KERNEL && !sample->nr_user)
		return;
	for (uint64_t i = 0; i < branches[0]; i++)
		add_frame(sample, entries[i].from + 1, true);
	if (branches[0] >= layout->most_calls)
		sample->head.flags |= SEP_SAMPLE_CUT;
}

static void add_branches(struct sep_sample *sample, const uint64_t *branches)
{
	const struct perf_branch_entry *entries = (const void *)(branches + 1);
	uint64_t count = MIN(branches[0], SEP_MAX_BRANCHES);
	struct sep_branches *list = extend(sample, sizeof(*list) + count * sizeof(list->jumps[0]));

	sample->head.flags |= SEP_SAMPLE_BRANCHES;
	list->count = count;
	for (uint64_t i = 0; i < count; i++)
		list->jumps[i] = (struct sep_jump){
			.from = entries[i].from,
			.to = entries[i].to,
			.flags = (entries[i].mispred ? SEP_JUMP_MISPREDICTED : 0) |
				 (entries[i].predicted ? SEP_JUMP_PREDICTED : 0),
			.cycles = entries[i].cycles,
		};
}

static void add_stack(struct sep_sample *sample, const struct fields *fields)
{
	static const enum sep_register places[] = {
		[PERF_REG_X86_AX] = SEP_REG_AX, [PERF_REG_X86_BX] = SEP_REG_BX,
		[PERF_REG_X86_CX] = SEP_REG_CX, [PERF_REG_X86_DX] = SEP_REG_DX,
		[PERF_REG_X86_SI] = SEP_REG_SI, [PERF_REG_X86_DI] = SEP_REG_DI,
		[PERF_REG_X86_BP] = SEP_REG_BP, [PERF_REG_X86_SP] = SEP_REG_SP,
		[PERF_REG_X86_IP] = SEP_REG_IP,
	};
	const uint64_t *regs = fields->regs + 1;
	uint32_t size = (uint32_t)fields->stack_size & ~7U;
	struct sep_user_stack *copy = extend(sample, sizeof(*copy) + size);

	sample->head.flags |= SEP_SAMPLE_STACK;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		copy->regs[places[i]] = regs[i];
	memcpy(&copy->regs[SEP_REG_R8], regs + ARRAY_SIZE(places), 8 * sizeof(*regs));
	copy->flags = fields->regs[0] == PERF_SAMPLE_REGS_ABI_32 ? SEP_STACK_32BIT : 0;
	copy->size = size;
	if (size)
		memcpy(copy->data, fields->stack, size);
}

void perf_sample_convert(const struct perf_sample *theirs, const struct perf_layout *layout,
			 union record_space *out)
{
	unsigned int mode = theirs->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint16_t flags = mode == PERF_RECORD_MISC_USER ? 0 : SEP_SAMPLE_KERNEL;
	struct sep_sample *sample = &out->sample;
	struct fields fields;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		flags |= SEP_SAMPLE_GUEST;
	if (!theirs->pid)
		flags |= SEP_SAMPLE_IDLE;
	*sample = (struct sep_sample){
		.head = { SEP_RECORD_SAMPLE, flags, sizeof(*sample), theirs->time, theirs->pid,
			  theirs->tid },
		.ip = theirs->ip,
	};
	if (!theirs->pid)
		return;
	fields = find_fields(theirs, layout->sample_type);
	if (fields.chain)
		add_chain(sample, fields.chain, layout);
	if (layout->calls && fields.branches)
		add_calls(sample, fields.branches, layout);
	else if (layout->calls)
		sample->head.flags |= SEP_SAMPLE_CUT;
	if (fields.address && fields.weight && fields.source) {
		sample->head.flags |= SEP_SAMPLE_ACCESS;
		*(struct sep_access *)extend(sample, sizeof(struct sep_access)) =
			(struct sep_access){ *fields.address, *fields.weight, *fields.source };
	}
	if (fields.branches && !layout->calls)
		add_branches(sample, fields.branches);
	if (fields.regs)
		add_stack(sample, &fields);
}

/* It is the last of the fields that we ask for. */
uint64_t perf_sample_cgroup(const struct perf_sample *theirs, const struct perf_layout *layout)
{
	if (!(layout->sample_type & PERF_SAMPLE_CGROUP))
		return 0;
	return ((const uint64_t *)theirs)[theirs->header.size / sizeof(uint64_t) - 1];
}
