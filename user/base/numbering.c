// SPDX-License-Identifier: GPL-2.0
#include "base/numbering.h"

#include <xxhash.h>

#define FIRST_SLOTS 256

static uint32_t *find_slot(const struct numbering *numbering, struct numbering_key key)
{
	size_t at = XXH3_64bits_withSeed(&key, sizeof(key), numbering->seed);

	for (;; at++) {
		uint32_t *slot = &numbering->slots[at & (numbering->nr_slots - 1)];

		if (!*slot || !memcmp(&numbering->keys.items[*slot - 1], &key, sizeof(key)))
			return slot;
	}
}

static void grow(struct numbering *numbering)
{
	free(numbering->slots);
	numbering->nr_slots = numbering->nr_slots * 2 ?: FIRST_SLOTS;
	numbering->slots = xcalloc(numbering->nr_slots, sizeof(*numbering->slots));
	/* The file chooses the keys, so it must not know the hash. */
	numbering->seed = monotonic_ns();
	for (size_t i = 0; i < numbering->keys.count; i++)
		*find_slot(numbering, numbering->keys.items[i]) = (uint32_t)i + 1;
}

uint32_t numbering_get(struct numbering *numbering, uint64_t first, uint64_t second)
{
	struct numbering_key key = { first, second };
	uint32_t *slot;

	if (numbering->keys.count * 2 >= numbering->nr_slots)
		grow(numbering);
	slot = find_slot(numbering, key);
	if (!*slot) {
		*array_push(&numbering->keys) = key;
		*slot = (uint32_t)numbering->keys.count;
	}
	return *slot - 1;
}

uint32_t numbering_get_text(struct numbering *numbering, const char *text)
{
	XXH128_hash_t hash = XXH3_128bits(text, strlen(text));

	return numbering_get(numbering, hash.low64, hash.high64);
}

bool numbering_find(const struct numbering *numbering, uint64_t first, uint64_t second,
		    uint32_t *number)
{
	const uint32_t *slot;

	if (!numbering->nr_slots)
		return false;
	slot = find_slot(numbering, (struct numbering_key){ first, second });
	if (*slot)
		*number = *slot - 1;
	return *slot;
}

void numbering_free(struct numbering *numbering)
{
	free(numbering->keys.items);
	free(numbering->slots);
}
