// SPDX-License-Identifier: GPL-2.0
#include "base/numbering.h"

#include <xxhash.h>

#define FIRST_SLOTS 256

static uint32_t hash_of(const struct numbering *numbering, struct numbering_key key)
{
	return (uint32_t)XXH3_64bits_withSeed(&key, sizeof(key), numbering->seed);
}

/* To read a key is to miss the cache, so the hashes are compared first. */
static struct numbering_slot *find_slot(const struct numbering *numbering,
					const struct numbering_key *key, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct numbering_slot *slot = &numbering->slots[at & (numbering->nr_slots - 1)];

		if (!slot->number ||
		    (key && slot->hash == hash &&
		     !memcmp(&numbering->keys.items[slot->number - 1], key, sizeof(*key))))
			return slot;
	}
}

static void grow(struct numbering *numbering)
{
	struct numbering_slot *old = numbering->slots;
	size_t count = numbering->nr_slots;

	/* The file chooses the keys, so it must not know the hash. */
	if (!count)
		numbering->seed = monotonic_ns();
	numbering->nr_slots = count * 2 ?: FIRST_SLOTS;
	numbering->slots = xcalloc(numbering->nr_slots, sizeof(*old));
	for (size_t i = 0; i < count; i++) {
		if (old[i].number)
			*find_slot(numbering, NULL, old[i].hash) = old[i];
	}
	free(old);
}

uint32_t numbering_get(struct numbering *numbering, uint64_t first, uint64_t second)
{
	struct numbering_key key = { first, second };
	struct numbering_slot *slot;
	uint32_t hash;

	if (numbering->keys.count >= numbering->nr_slots / 4 * 3)
		grow(numbering);
	hash = hash_of(numbering, key);
	slot = find_slot(numbering, &key, hash);
	if (!slot->number) {
		*array_push(&numbering->keys) = key;
		*slot = (struct numbering_slot){ hash, (uint32_t)numbering->keys.count };
	}
	return slot->number - 1;
}

uint32_t numbering_get_text(struct numbering *numbering, const char *text)
{
	XXH128_hash_t hash = XXH3_128bits(text, strlen(text));

	return numbering_get(numbering, hash.low64, hash.high64);
}

bool numbering_find(const struct numbering *numbering, uint64_t first, uint64_t second,
		    uint32_t *number)
{
	struct numbering_key key = { first, second };
	const struct numbering_slot *slot;

	if (!numbering->nr_slots)
		return false;
	slot = find_slot(numbering, &key, hash_of(numbering, key));
	if (slot->number)
		*number = slot->number - 1;
	return slot->number;
}

void numbering_expect(const struct numbering *numbering, uint64_t first, uint64_t second)
{
	uint32_t hash = hash_of(numbering, (struct numbering_key){ first, second });

	if (numbering->nr_slots)
		__builtin_prefetch(&numbering->slots[hash & (numbering->nr_slots - 1)]);
}

void numbering_free(struct numbering *numbering)
{
	free(numbering->keys.items);
	free(numbering->slots);
}
