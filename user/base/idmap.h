/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers pairs of values from 0, in the order in which they are first seen. */
#ifndef SEP_BASE_NUMBERING_H
#define SEP_BASE_NUMBERING_H

#include "base/array.h"

struct numbering_key {
	uint64_t first, second;
};

struct numbering_slot {
	uint32_t hash;
	uint32_t number;	/* plus 1; 0 if the slot is free */
};

/* One that is all zeroes is empty. */
struct numbering {
	ARRAY(struct numbering_key) keys;	/* by number */
	struct numbering_slot *slots;
	size_t nr_slots;
	uint64_t seed;
};

/* A new pair gets keys.count, as it was before the call. */
uint32_t numbering_get(struct numbering *numbering, uint64_t first, uint64_t second);
uint32_t numbering_get_text(struct numbering *numbering, const char *text);
/* False, and nothing is added, if the pair is new. */
bool numbering_find(const struct numbering *numbering, uint64_t first, uint64_t second,
		    uint32_t *number);
/* Starts to fetch the memory that numbering_get() will need for this pair. */
void numbering_expect(const struct numbering *numbering, uint64_t first, uint64_t second);
void numbering_free(struct numbering *numbering);

static inline uint64_t pair_of(uint64_t high, uint64_t low)
{
	return high << 32 | low;
}

#endif
