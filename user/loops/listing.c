// SPDX-License-Identifier: GPL-2.0
/*
 * Follows the jumps from the entry and the seeds first, and only then decodes what they left out:
 * the cases of switches, and the handlers of exceptions. So data between the instructions, which
 * assembly has, cannot put the rest out of step.
 */
#include "loops/listing.h"

#include <sys/param.h>

enum { BYTE_UNSEEN, BYTE_INSIDE, BYTE_FIRST };

struct lister {
	const struct code *code;
	struct listing *listing;
	uint8_t *bytes, *states;	/* of one range after another */

	ARRAY(struct code_range) ranges;
	ARRAY(uint64_t) pending;
};

/* The index of the byte at @address, and how many its range has from there on. */
static size_t locate(const struct lister *lister, uint64_t address, size_t *left)
{
	size_t index = 0;

	array_for_each(range, &lister->ranges) {
		if (range_has(*range, address)) {
			*left = range->start + range->size - address;
			return index + (address - range->start);
		}
		index += range->size;
	}
	*left = 0;
	return 0;
}

/* With @is_guess, it stops short of the bytes that are known to be other instructions'. */
static void decode_run(struct lister *lister, uint64_t address, bool is_guess)
{
	size_t left, at = locate(lister, address, &left);

	while (left && lister->states[at] != BYTE_FIRST) {
		struct insn *insn = array_push(lister->listing);
		size_t room = is_guess ? 1 : MIN(left, INSN_MAX_SIZE);

		while (room < MIN(left, INSN_MAX_SIZE) && !lister->states[at + room])
			room++;
		decoder_decode(lister->code->decoder, (struct bytes){ lister->bytes + at, room },
			       address, insn);
		lister->states[at] = BYTE_FIRST;
		for (size_t i = 1; i < insn->size; i++)
			lister->states[at + i] = lister->states[at + i] ?: BYTE_INSIDE;
		if (!is_guess && (insn->flow == FLOW_BRANCH || insn->flow == FLOW_JUMP))
			*array_push(&lister->pending) = insn->target;
		if (insn->flow >= FLOW_JUMP)
			return;
		address += insn->size;
		at += insn->size;
		left -= insn->size;
	}
}

static void follow(struct lister *lister, uint64_t address)
{
	decode_run(lister, address, false);
	while (lister->pending.count)
		decode_run(lister, lister->pending.items[--lister->pending.count], false);
}

static void fill_gaps(struct lister *lister)
{
	size_t index = 0;

	array_for_each(range, &lister->ranges) {
		for (uint64_t i = 0; i < range->size; i++) {
			if (!lister->states[index++])
				decode_run(lister, range->start + i, true);
		}
	}
}

static bool overlaps(const struct lister *lister, struct code_range range)
{
	array_for_each(other, &lister->ranges) {
		if (range_has(*other, range.start) || range_has(range, other->start))
			return true;
	}
	return false;
}

static int compare_insns(const void *a, const void *b)
{
	return compare_u64(((const struct insn *)a)->address, ((const struct insn *)b)->address);
}

void listing_read(struct listing *listing, const struct code *code, const struct extent *extent)
{
	struct lister lister = { .code = code, .listing = listing };
	size_t size = 0;

	for (size_t i = 0; i < extent->nr_ranges; i++) {
		if (extent->ranges[i].size > MAX_FUNCTION_BYTES - size)
			return;
		size += extent->ranges[i].size;
	}
	lister.bytes = xmalloc(size);
	lister.states = xcalloc(size, 1);
	size = 0;
	for (size_t i = 0; i < extent->nr_ranges; i++) {
		struct code_range range = extent->ranges[i];

		if (overlaps(&lister, range))
			continue;
		range.size = code_read(code, range.start, lister.bytes + size, range.size);
		size += range.size;
		*array_push(&lister.ranges) = range;
	}
	if (!extent->is_unbounded && extent->nr_ranges)
		follow(&lister, extent->ranges[0].start);
	for (size_t i = 0; i < extent->nr_seeds; i++) {
		size_t left, at = locate(&lister, extent->seeds[i], &left);

		/* Patched code, as the kernel's is, can have samples inside an instruction. */
		if (left && !lister.states[at])
			follow(&lister, extent->seeds[i]);
	}
	if (!extent->is_unbounded)
		fill_gaps(&lister);
	array_sort(listing->items, listing->count, sizeof(*listing->items), compare_insns);
	free(lister.bytes);
	free(lister.states);
	free(lister.ranges.items);
	free(lister.pending.items);
}

uint32_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t at = partition_point(i, listing->count, listing->items[i].address < address);

	return at < listing->count && listing->items[at].address == address ? (uint32_t)at :
									      NO_INDEX;
}
