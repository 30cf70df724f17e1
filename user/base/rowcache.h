/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers the row that holds a pair of numbers. It forgets everything when
 * it is full, so memory stays bounded and a pair may get a second row.
 */
#ifndef SEP_BASE_ROWCACHE_H
#define SEP_BASE_ROWCACHE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/cdefs.h>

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

static inline size_t rowcache_home(const struct rowcache *rowcache, uint64_t key, uint32_t subkey)
{
	uint64_t pair = key ^ subkey * (UINT64_C(1) << 40);

	return pair * UINT64_C(0x9e3779b97f4a7c15) >> rowcache->shift;
}

/* A lookup is likely to miss the CPU's caches. This lets several such misses overlap. */
static __always_inline void rowcache_prefetch(const struct rowcache *rowcache, uint64_t key,
					      uint32_t subkey)
{
	__builtin_prefetch(&rowcache->slots[rowcache_home(rowcache, key, subkey)]);
}

/* The pair's slot, or the free one to pass to rowcache_fill(). */
static inline struct rowcache_slot *rowcache_find(const struct rowcache *rowcache, uint64_t key,
						  uint32_t subkey)
{
	for (size_t at = rowcache_home(rowcache, key, subkey);; at = (at + 1) & rowcache->mask) {
		struct rowcache_slot *slot = &rowcache->slots[at];

		if (!slot->row || (slot->key == key && slot->subkey == subkey))
			return slot;
	}
}

/* Returns entry.row. */
uint32_t rowcache_fill(struct rowcache *rowcache, struct rowcache_slot *slot,
		       struct rowcache_slot entry);

#endif
