/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers the row that holds a pair of numbers. It forgets everything when
 * it is full, so memory stays bounded and a pair may get a second row.
 */
#ifndef SEP_BASE_ROWCACHE_H
#define SEP_BASE_ROWCACHE_H

#include <stddef.h>
#include <stdint.h>

struct rowcache_slot {
	uint64_t key;
	uint32_t subkey;
	uint32_t row;		/* 0 if the slot is free */
};

struct rowcache {
	struct rowcache_slot *slots;
	size_t used;
	size_t mask;		/* the number of slots, less 1 */
	unsigned int shift;	/* 64, less the bits of @mask */
};

void rowcache_init(struct rowcache *rowcache);
void rowcache_free(struct rowcache *rowcache);

/* The pair's slot, or the free one to pass to rowcache_fill(). */
static inline struct rowcache_slot *rowcache_find(const struct rowcache *rowcache, uint64_t key,
						  uint32_t subkey)
{
	uint64_t hash = (key ^ (uint64_t)subkey << 40) * UINT64_C(0x9e3779b97f4a7c15);

	for (size_t at = hash >> rowcache->shift;; at = (at + 1) & rowcache->mask) {
		struct rowcache_slot *slot = &rowcache->slots[at];

		if (!slot->row || (slot->key == key && slot->subkey == subkey))
			return slot;
	}
}

/* Returns entry.row. */
uint32_t rowcache_fill(struct rowcache *rowcache, struct rowcache_slot *slot,
		       struct rowcache_slot entry);

#endif
