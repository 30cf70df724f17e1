/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the instructions of a function among its bytes. */
#ifndef SEP_LOOPS_LISTING_H
#define SEP_LOOPS_LISTING_H

#include "loops/code.h"

#define MAX_FUNCTION_BYTES	(1U << 20)	/* of all its ranges */
#define NO_INDEX		UINT32_MAX

struct extent {
	const struct code_range *ranges;	/* the first begins at its entry */
	size_t nr_ranges;
	/* Addresses at which instructions are known to begin, such as those of samples. */
	const uint64_t *seeds;
	size_t nr_seeds;
	/* Its bounds are unknown, so it is only what the seeds lead to within the ranges. */
	bool is_unbounded;
};

/* By address. A jump past a prefix makes two that overlap. */
TAGGED_ARRAY(listing, struct insn);

/* Fills an empty @listing, unless @extent is over the limit. */
void listing_read(struct listing *listing, const struct code *code, const struct extent *extent);

/* The index of the instruction that begins at @address, or NO_INDEX. */
uint32_t listing_find(const struct listing *listing, uint64_t address);

#endif
