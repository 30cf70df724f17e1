// SPDX-License-Identifier: GPL-2.0
#include "base/idmap.h"

#include <sys/auxv.h>
#include <xxhash.h>

#define FIRST_SLOTS 256

static uint32_t hash_of(const struct idmap *idmap, struct idmap_key key)
{
	return (uint32_t)XXH3_64bits_withSeed(&key, sizeof(key), idmap->seed);
}

/* The hashes are compared first, since reading a key usually misses the CPU's cache. */
static struct idmap_slot *find_slot(const struct idmap *idmap,
				    const struct idmap_key *key, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct idmap_slot *slot = &idmap->slots[at & (idmap->nr_slots - 1)];

		if (!slot->number ||
		    (key && slot->hash == hash &&
		     !memcmp(&idmap->keys.items[slot->number - 1], key, sizeof(*key))))
			return slot;
	}
}

static void grow(struct idmap *idmap)
{
	struct idmap_slot *old = idmap->slots;
	size_t count = idmap->nr_slots;

	/* Keys come from untrusted files: a secret seed keeps them from being made to collide. */
	if (!count)
		memcpy(&idmap->seed, (const void *)getauxval(AT_RANDOM), sizeof(idmap->seed));
	idmap->nr_slots = count * 2 ?: FIRST_SLOTS;
	idmap->slots = xcalloc(idmap->nr_slots, sizeof(*old));
	for (size_t i = 0; i < count; i++) {
		if (old[i].number)
			*find_slot(idmap, NULL, old[i].hash) = old[i];
	}
	free(old);
}

uint32_t idmap_get(struct idmap *idmap, uint64_t first, uint64_t second)
{
	struct idmap_key key = { first, second };
	struct idmap_slot *slot;
	uint32_t hash;

	if (idmap->keys.count >= idmap->nr_slots / 4 * 3)
		grow(idmap);
	hash = hash_of(idmap, key);
	slot = find_slot(idmap, &key, hash);
	if (!slot->number) {
		*array_push(&idmap->keys) = key;
		*slot = (struct idmap_slot){ hash, (uint32_t)idmap->keys.count };
	}
	return slot->number - 1;
}

uint32_t idmap_get_text(struct idmap *idmap, const char *text)
{
	XXH128_hash_t hash = XXH3_128bits(text, strlen(text));

	return idmap_get(idmap, hash.low64, hash.high64);
}

bool idmap_find(const struct idmap *idmap, uint64_t first, uint64_t second,
		uint32_t *number)
{
	struct idmap_key key = { first, second };
	const struct idmap_slot *slot;

	if (!idmap->nr_slots)
		return false;
	slot = find_slot(idmap, &key, hash_of(idmap, key));
	if (slot->number)
		*number = slot->number - 1;
	return slot->number;
}

bool idmap_has(const struct idmap *idmap, uint64_t first, uint64_t second)
{
	return idmap_find(idmap, first, second, &(uint32_t){ 0 });
}

bool idmap_add_text(struct idmap *idmap, const char *text)
{
	size_t known = idmap->keys.count;

	return idmap_get_text(idmap, text) == known;
}

void idmap_prefetch(const struct idmap *idmap, uint64_t first, uint64_t second)
{
	uint32_t hash = hash_of(idmap, (struct idmap_key){ first, second });

	if (idmap->nr_slots)
		__builtin_prefetch(&idmap->slots[hash & (idmap->nr_slots - 1)]);
}

void idmap_freeze(struct idmap *idmap)
{
	free(idmap->slots);
	idmap->slots = NULL;
}

void idmap_free(struct idmap *idmap)
{
	free(idmap->keys.items);
	free(idmap->slots);
}
