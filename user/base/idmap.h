/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers pairs of values from 0, in the order in which they are first seen. */
#ifndef SEP_BASE_IDMAP_H
#define SEP_BASE_IDMAP_H

#include "base/array.h"

struct idmap_key {
	uint64_t first, second;
};

struct idmap_slot {
	uint32_t hash;
	uint32_t number;	/* plus 1; 0 if the slot is free */
};

/* One that is all zeroes is empty. */
struct idmap {
	ARRAY(struct idmap_key) keys;		/* by number */
	struct idmap_slot *slots;
	size_t nr_slots;
	uint64_t seed;
};

/* A new pair gets keys.count, as it was before the call. */
uint32_t idmap_get(struct idmap *idmap, uint64_t first, uint64_t second);
uint32_t idmap_get_text(struct idmap *idmap, const char *text);
/* False, and nothing is added, if the pair is new. */
bool idmap_find(const struct idmap *idmap, uint64_t first, uint64_t second,
		uint32_t *number);
bool idmap_has(const struct idmap *idmap, uint64_t first, uint64_t second);
/* For a set of texts: adds @text, and says whether it was new. */
bool idmap_add_text(struct idmap *idmap, const char *text);
/* Starts to fetch the memory that idmap_get() will need for this pair. */
void idmap_prefetch(const struct idmap *idmap, uint64_t first, uint64_t second);
/* Frees all but the keys. Only they and idmap_free() may be used afterwards. */
void idmap_freeze(struct idmap *idmap);
void idmap_free(struct idmap *idmap);

static inline uint64_t pair_of(uint64_t high, uint64_t low)
{
	return high << 32 | low;
}

#endif
