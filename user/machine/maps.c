// SPDX-License-Identifier: GPL-2.0
#include "profile/space.h"

#include <elf.h>
#include <sys/param.h>

#define CHUNK_MAPPINGS	32	/* a chunk with more is split */
#define CHUNK_STEP	12	/* it grows by room for so many */

struct space_chunk {
	size_t references, count;
	size_t size;	/* allocated, in bytes */
	struct mapping mappings[];
};

/*
 * The index of the first of @count @items that ends above @address, or else of the last. There is
 * at least one. The halving needs no branch.
 */
#define first_above(items, count, address) ({					\
	typeof(&(items)[0]) first_ = (items), low_ = first_;			\
	size_t left_ = (count);							\
	uint64_t address_ = (address);						\
										\
	for (size_t half_; (half_ = left_ / 2); left_ -= half_)			\
		low_ += low_[half_ - 1].end <= address_ ? half_ : 0;		\
	(size_t)(low_ - first_);						\
})

static size_t chunk_size(size_t count)
{
	return sizeof(struct space_chunk) + roundup(count, CHUNK_STEP) * sizeof(struct mapping);
}

/* The caller sees to the references to their files. */
static struct space_chunk *new_chunk(const struct mapping *mappings, size_t count)
{
	struct space_chunk *chunk = xmalloc(chunk_size(count));

	chunk->references = 1;
	chunk->size = chunk_size(count);
	chunk->count = count;
	memcpy(chunk->mappings, mappings, count * sizeof(*mappings));
	return chunk;
}

static struct space_chunk *with_room(struct space_chunk *chunk, size_t more)
{
	size_t size = chunk_size(chunk->count + more);

	if (size > chunk->size) {
		chunk = xrealloc(chunk, size);
		chunk->size = size;
	}
	return chunk;
}

static void put_chunk(struct space_chunk *chunk, struct files *files)
{
	if (--chunk->references)
		return;
	for (size_t i = 0; i < chunk->count; i++)
		files_put(files, chunk->mappings[i].file);
	free(chunk);
}

static void unshare_slot(struct space_slot *slot)
{
	struct space_chunk *chunk = slot->chunk;

	if (chunk->references > 1) {
		chunk->references--;
		chunk = new_chunk(chunk->mappings, chunk->count);
		for (size_t i = 0; i < chunk->count; i++)
			chunk->mappings[i].file->references++;
	}
	for (size_t i = 0; slot->inherited && i < chunk->count; i++)
		chunk->mappings[i].module = 0;
	*slot = (struct space_slot){ slot->end, chunk, false };
}

struct mapping *space_search(struct space *space, uint64_t address)
{
	struct space_slot *slot = space->slots.items;
	struct mapping *mapping;

	if (!space->slots.count)
		return NULL;
	slot += first_above(slot, space->slots.count, address);
	if (slot->end <= address)
		return NULL;
	if (slot->inherited)
		unshare_slot(slot);
	mapping = slot->chunk->mappings;
	mapping += first_above(mapping, slot->chunk->count, address);
	if (mapping->start > address)
		return NULL;
	space->recent = mapping;
	return mapping;
}

/* Takes the range of @fresh out of the slot's mappings, and with @insert puts @fresh there. */
static void overlay(struct space_slot *slot, struct files *files, const struct mapping *fresh,
		    bool insert)
{
	struct mapping pieces[3], *old;
	struct space_chunk *chunk;
	size_t first, last, count = 0;

	unshare_slot(slot);
	chunk = with_room(slot->chunk, ARRAY_SIZE(pieces));
	old = chunk->mappings;
	first = slot->end > fresh->start ? first_above(old, chunk->count, fresh->start) :
					   chunk->count;
	for (last = first; last < chunk->count && old[last].start < fresh->end;)
		last++;

	if (first < last && old[first].start < fresh->start) {
		pieces[count] = old[first];
		pieces[count].end = fresh->start;
		pieces[count++].file->references++;
	}
	if (insert)
		pieces[count++] = *fresh;
	if (first < last && old[last - 1].end > fresh->end) {
		pieces[count] = old[last - 1];
		pieces[count].start = fresh->end;
		pieces[count++].file->references++;
	}
	for (size_t i = first; i < last; i++)
		files_put(files, old[i].file);

	memmove(old + first + count, old + last, (chunk->count - last) * sizeof(*old));
	memcpy(old + first, pieces, count * sizeof(*old));
	chunk->count += count - (last - first);
	slot->chunk = chunk;
	slot->end = old[chunk->count - 1].end;
}

/* Takes the range of @fresh out of the slots from @at on. They begin above its start. */
static void clear_from(struct space *space, struct files *files, size_t at,
		       const struct mapping *fresh)
{
	struct space_slot *slots = space->slots.items;
	size_t kept = at;

	while (kept < space->slots.count && slots[kept].end <= fresh->end)
		put_chunk(slots[kept++].chunk, files);
	if (kept < space->slots.count && slots[kept].chunk->mappings[0].start < fresh->end)
		overlay(&slots[kept], files, fresh, false);
	if (kept > at)
		memmove(slots + at, slots + kept, (space->slots.count - kept) * sizeof(*slots));
	space->slots.count -= kept - at;
}

static void insert_slot(struct space *space, size_t at, struct space_chunk *chunk)
{
	struct space_slot *slot;

	array_reserve(&space->slots, 1);
	slot = &space->slots.items[at];
	memmove(slot + 1, slot, (space->slots.count++ - at) * sizeof(*slot));
	*slot = (struct space_slot){ chunk->mappings[chunk->count - 1].end, chunk, false };
}

static void split_slot(struct space *space, size_t at)
{
	struct space_slot *slot = &space->slots.items[at];
	size_t half = slot->chunk->count / 2;
	struct space_chunk *upper =
		new_chunk(slot->chunk->mappings + half, slot->chunk->count - half);

	slot->chunk->count = half;
	slot->end = slot->chunk->mappings[half - 1].end;
	insert_slot(space, at + 1, upper);
}

void space_map(struct space *space, struct files *files, const struct sep_map *map,
	       uint64_t wall_time)
{
	struct mapping fresh = { map->start, map->start + map->length, .wall_time = wall_time };
	size_t at;

	if (fresh.end <= fresh.start)
		return;
	fresh.file = files_get(files, map);
	if (fresh.file->kind == TB7_MODULE_FILE)
		fresh.bias = map->start - map->offset;
	else if (fresh.file->kind == TB7_MODULE_VDSO)
		fresh.bias = map->start;

	space->recent = NULL;
	if (!space->slots.count) {
		insert_slot(space, 0, new_chunk(&fresh, 1));
		return;
	}
	/* The last slot also takes what lies above it. */
	at = first_above(space->slots.items, space->slots.count, fresh.start);
	if (fresh.end > space->slots.items[at].end)
		clear_from(space, files, at + 1, &fresh);
	overlay(&space->slots.items[at], files, &fresh, true);
	if (space->slots.items[at].chunk->count > CHUNK_MAPPINGS)
		split_slot(space, at);
}

void space_inherit(struct space *child, const struct space *parent)
{
	struct space_slot *slots = array_reserve(&child->slots, parent->slots.count);

	for (size_t i = 0; i < parent->slots.count; i++) {
		slots[i] = parent->slots.items[i];
		slots[i].inherited = true;
		slots[i].chunk->references++;
	}
	child->slots.count = parent->slots.count;
}

void space_clear(struct space *space, struct files *files)
{
	while (space->slots.count)
		put_chunk(space->slots.items[--space->slots.count].chunk, files);
	space->recent = NULL;
}

void space_free(struct space *space, struct files *files)
{
	space_clear(space, files);
	free(space->slots.items);
	if (space->placements)
		htab_delete(space->placements);
}

void space_each(const struct space *space, bool (*visit)(void *, const struct mapping *),
		void *context)
{
	for (size_t at = 0; at < space->slots.count; at++) {
		const struct space_chunk *chunk = space->slots.items[at].chunk;

		for (size_t i = 0; i < chunk->count; i++) {
			if (!visit(context, &chunk->mappings[i]))
				return;
		}
	}
}

/* The @number, from 1, of the copy of a file at a bias. With @is_total, that of its copies. */
struct placement {
	const struct mapped_file *file;
	uint64_t bias;
	bool is_total;
	size_t number;
};

static hashval_t hash_placement(const void *entry)
{
	return iterative_hash(entry, offsetof(struct placement, is_total), 0);
}

static int equal_placements(const void *left, const void *right)
{
	const struct placement *a = left, *b = right;

	return a->file == b->file && a->bias == b->bias && a->is_total == b->is_total;
}

static struct placement *get_placement(struct space *space, struct placement key)
{
	void **slot;

	if (!space->placements)
		space->placements = htab_create(16, hash_placement, equal_placements, free);
	slot = htab_find_slot(space->placements, &key, INSERT);
	if (!*slot)
		*slot = xmemdup(&key, sizeof(key), sizeof(key));
	return *slot;
}

/* A module has one bias in a process for good, so that a location gives one address. */
static size_t copy_for(struct space *space, const struct mapping *mapping)
{
	struct placement total = { mapping->file, .is_total = true };
	struct placement *copy =
		get_placement(space, (struct placement){ mapping->file, .bias = mapping->bias });

	if (!copy->number)
		copy->number = ++get_placement(space, total)->number;
	return copy->number - 1;
}

static struct binary_mapping whereabouts(const struct mapping *mapping, uint32_t pid)
{
	return (struct binary_mapping){ pid, mapping->start, mapping->end, mapping->wall_time };
}

struct machine_search {
	struct files *files;
	uint32_t pid;
	unsigned int machine;
};

static bool lacks_machine(void *context, const struct mapping *mapping)
{
	struct machine_search *search = context;
	struct binary_mapping where = whereabouts(mapping, search->pid);

	if (mapping->file->kind == TB7_MODULE_FILE) {
		files_verify(search->files, mapping->file, &where);
		search->machine = mapping->file->machine;
	}
	return !search->machine;
}

static bool is_i386(const struct space *space, struct files *files, uint32_t pid)
{
	struct machine_search search = { files, pid, 0 };

	space_each(space, lacks_machine, &search);
	return search.machine == EM_386;
}

void space_announce(struct space *space, struct files *files, struct mapping *mapping,
		    uint32_t pid, uint32_t process)
{
	struct binary_mapping where = whereabouts(mapping, pid);

	if (files_is_vdso32(mapping->file) && !is_i386(space, files, pid)) {
		files_put(files, mapping->file);
		mapping->file = files_get_other_vdso(files);
	}
	mapping->module = files_module(files, mapping->file, copy_for(space, mapping), &where);
	tb7_add(files->writer, TB7_MAPPINGS, &(struct tb7_mapping){
		.process = process,
		.module = mapping->module,
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->start - mapping->bias,
	});
}
