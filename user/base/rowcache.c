// SPDX-License-Identifier: GPL-2.0
#include "base/rowcache.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/util.h"

#define FIRST_BITS	10
#define LAST_BITS	19	/* 8 MiB */
#define HUGE_PAGE	(2U << 20)

void rowcache_init(struct rowcache *rowcache)
{
	*rowcache = (struct rowcache){
		.slots = xcalloc((size_t)1 << FIRST_BITS, sizeof(*rowcache->slots)),
		.mask = ((size_t)1 << FIRST_BITS) - 1,
		.shift = 64 - FIRST_BITS,
	};
}

void rowcache_free(struct rowcache *rowcache)
{
	free(rowcache->slots);
}

/* Lookups land anywhere, and with small pages each would miss the TLB as well as the cache. */
static struct rowcache_slot *new_slots(size_t count)
{
	size_t size = count * sizeof(struct rowcache_slot);
	void *slots;

	if (size < HUGE_PAGE)
		return xcalloc(1, size);
	slots = aligned_alloc(HUGE_PAGE, size);
	if (!slots)
		xmalloc_failed(size);
	madvise(slots, size, MADV_HUGEPAGE);
	return memset(slots, 0, size);
}

static void grow(struct rowcache *rowcache)
{
	struct rowcache_slot *old = rowcache->slots;
	size_t count = rowcache->mask + 1;

	rowcache->mask += count;
	rowcache->shift--;
	rowcache->slots = new_slots(2 * count);
	for (size_t i = 0; i < count; i++) {
		if (old[i].row)
			*rowcache_find(rowcache, old[i].key, old[i].subkey) = old[i];
	}
	free(old);
}

uint32_t rowcache_fill(struct rowcache *rowcache, struct rowcache_slot *slot,
		       struct rowcache_slot entry)
{
	*slot = entry;
	if (++rowcache->used < (rowcache->mask + 1) / 8 * 5)
		return entry.row;
	if (rowcache->shift > 64 - LAST_BITS) {
		grow(rowcache);
	} else {
		memset(rowcache->slots, 0, (rowcache->mask + 1) * sizeof(*slot));
		rowcache->used = 0;
	}
	return entry.row;
}
