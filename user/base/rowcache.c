// SPDX-License-Identifier: GPL-2.0
#include "profile/intern.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/util.h"

#define FIRST_BITS	10
#define LAST_BITS	19	/* 8 MiB */
#define HUGE_PAGE	(2U << 20)

void intern_init(struct intern *intern)
{
	*intern = (struct intern){
		.slots = xcalloc((size_t)1 << FIRST_BITS, sizeof(*intern->slots)),
		.mask = ((size_t)1 << FIRST_BITS) - 1,
		.shift = 64 - FIRST_BITS,
	};
}

void intern_free(struct intern *intern)
{
	free(intern->slots);
}

/* Lookups land anywhere, and with small pages each would miss the TLB as well as the cache. */
static struct intern_slot *new_slots(size_t count)
{
	size_t size = count * sizeof(struct intern_slot);
	void *slots;

	if (size < HUGE_PAGE)
		return xcalloc(1, size);
	slots = aligned_alloc(HUGE_PAGE, size);
	if (!slots)
		xmalloc_failed(size);
	madvise(slots, size, MADV_HUGEPAGE);
	return memset(slots, 0, size);
}

static void grow(struct intern *intern)
{
	struct intern_slot *old = intern->slots;
	size_t count = intern->mask + 1;

	intern->mask += count;
	intern->shift--;
	intern->slots = new_slots(2 * count);
	for (size_t i = 0; i < count; i++) {
		if (old[i].row)
			*intern_find(intern, old[i].wide, old[i].narrow) = old[i];
	}
	free(old);
}

uint32_t intern_fill(struct intern *intern, struct intern_slot *slot, struct intern_slot entry)
{
	*slot = entry;
	if (++intern->used < (intern->mask + 1) / 8 * 5)
		return entry.row;
	if (intern->shift > 64 - LAST_BITS) {
		grow(intern);
	} else {
		memset(intern->slots, 0, (intern->mask + 1) * sizeof(*slot));
		intern->used = 0;
	}
	return entry.row;
}
