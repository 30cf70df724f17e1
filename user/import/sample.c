// SPDX-License-Identifier: GPL-2.0
#include "import/sample.h"

#include <sys/param.h>

#include "import/x86_regs.h"

/* In a chain: the user's part comes in a later record, and the next entry is its cookie. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

static void *extend(struct sep_sample *sample, size_t size)
{
	void *end = (char *)sample + sample->head.size;

	sample->head.size += (uint32_t)size;
	return end;
}

static void add_frames(struct sep_sample *sample, __u16 *count, struct bytes addresses)
{
	size_t room = SEP_MAX_FRAMES - sample->nr_kernel - sample->nr_user;
	size_t taken = MIN(addresses.left / sizeof(uint64_t), room);

	if (taken < addresses.left / sizeof(uint64_t))
		sample->head.flags |= SEP_SAMPLE_CUT;
	if (addresses.at)
		memcpy(extend(sample, taken * sizeof(uint64_t)), addresses.at,
		       taken * sizeof(uint64_t));
	*count += taken;
}

struct chain {
	struct bytes kernel, user;
};

/* The user's part is last, and a false frame pointer can put any value in it. */
static struct chain split_chain(const struct perfdata_sample *theirs,
				const struct perfdata_store *deferred)
{
	struct bytes rest = theirs->chain;
	struct chain chain = {};
	uint64_t context = 0;

	while (rest.left) {
		const uint8_t *at = rest.at;
		uint64_t entry = take_u64(&rest);

		if (entry == PERF_CONTEXT_USER) {
			chain.user = rest;
			break;
		}
		if (entry == CONTEXT_USER_DEFERRED) {
			/* perf inject leaves the mark where it has put the two parts together. */
			chain.user = rest.left != sizeof(uint64_t) ? rest :
				     perfdata_store_find(deferred, theirs->tid, take_u64(&rest));
			break;
		}
		if (entry >= PERF_CONTEXT_MAX)
			context = entry;
		else if (context == PERF_CONTEXT_KERNEL)
			chain.kernel = bytes_between(chain.kernel.at ?: at, rest.at);
	}
	return chain;
}

/* The LBR has the address of each call. 1 is added, since frames are taken as return addresses. */
static void add_calls(struct sep_sample *sample, struct bytes branches)
{
	struct perf_branch_entry entry;

	while (bytes_copy(&branches, &entry, sizeof(entry))) {
		uint64_t address = entry.from + 1;

		add_frames(sample, &sample->nr_user,
			   (struct bytes){ (const uint8_t *)&address, sizeof(address) });
	}
}

/* perf's chain begins with the sampled address itself. */
static void add_callers(struct sep_sample *sample, const struct perfdata_sample *theirs,
			struct chain chain, bool has_calls)
{
	bool in_kernel = sample->head.flags & SEP_SAMPLE_KERNEL;

	if (in_kernel)
		add_frames(sample, &sample->nr_kernel, bytes_from(chain.kernel, sizeof(uint64_t)));
	else
		chain.user = bytes_from(chain.user, sizeof(uint64_t));
	if (has_calls)
		chain.user.left = MIN(chain.user.left, in_kernel * sizeof(uint64_t));
	add_frames(sample, &sample->nr_user, chain.user);
	if (has_calls && sample->nr_user == in_kernel)
		add_calls(sample, theirs->branches);
}

static void add_branches(struct sep_sample *sample, struct bytes branches)
{
	struct sep_branches *list = extend(sample, sizeof(*list));
	struct perf_branch_entry entry;

	sample->head.flags |= SEP_SAMPLE_BRANCHES;
	for (list->count = 0;
	     list->count < SEP_MAX_BRANCHES && bytes_copy(&branches, &entry, sizeof(entry));
	     list->count++)
		*(struct sep_jump *)extend(sample, sizeof(struct sep_jump)) = (struct sep_jump){
			.from = entry.from,
			.to = entry.to,
			.flags = (entry.mispred ? SEP_JUMP_MISPREDICTED : 0) |
				 (entry.predicted ? SEP_JUMP_PREDICTED : 0),
			.cycles = entry.cycles,
		};
}

static void add_copy(struct sep_sample *sample, const struct perfdata_sample *theirs)
{
	struct sep_user_stack *copy = extend(sample, 0);

	if (!perfdata_regs_convert(theirs->regs, theirs->event->attr.sample_regs_user, copy))
		return;
	copy->flags = theirs->regs_abi == PERF_SAMPLE_REGS_ABI_32 ? SEP_STACK_32BIT : 0;
	copy->size = (uint32_t)theirs->stack.left & ~7U;
	memcpy(copy->data, theirs->stack.at, copy->size);
	extend(sample, sizeof(*copy) + copy->size);
	sample->head.flags |= SEP_SAMPLE_STACK;
}

static uint16_t flags_of(const struct perfdata_sample *theirs)
{
	switch (theirs->mode) {
	case PERF_RECORD_MISC_USER:
		return 0;
	case PERF_RECORD_MISC_KERNEL:
		return SEP_SAMPLE_KERNEL;
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
		return theirs->ip >> 63 ? SEP_SAMPLE_KERNEL : 0;
	default:
		return SEP_SAMPLE_KERNEL | SEP_SAMPLE_GUEST;
	}
}

void perfdata_sample_convert(const struct perfdata_sample *theirs,
			     const struct perfdata_store *deferred_chains, struct sep_sample *ours)
{
	bool has_calls = theirs->branches.at &&
			 theirs->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;

	*ours = (struct sep_sample){
		.head = { SEP_RECORD_SAMPLE, flags_of(theirs), sizeof(*ours), theirs->time,
			  theirs->pid, theirs->tid },
		.ip = theirs->ip,
	};
	if (theirs->chain.left || has_calls)
		add_callers(ours, theirs, split_chain(theirs, deferred_chains), has_calls);
	if (perfdata_event_has_accesses(theirs->event)) {
		ours->head.flags |= SEP_SAMPLE_ACCESS;
		*(struct sep_access *)extend(ours, sizeof(struct sep_access)) =
			(struct sep_access){ theirs->address, theirs->weight, theirs->source };
	}
	if (theirs->branches.left && !has_calls)
		add_branches(ours, theirs->branches);
	if (theirs->regs.at && theirs->stack.at && !has_calls)
		add_copy(ours, theirs);
}
