// SPDX-License-Identifier: GPL-2.0
#include "machine/maps.h"

#include <elf.h>
#include <sys/param.h>

#define CHUNK_MAPPINGS	32	/* a chunk with more is split */
#define CHUNK_STEP	12	/* it grows by room for so many */

/* Some neighbouring mappings, which forked processes share until one of them changes any. */
struct maps_chunk {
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
	return sizeof(struct maps_chunk) + roundup(count, CHUNK_STEP) * sizeof(struct mapping);
}

/* The caller sees to the references to their files. */
static struct maps_chunk *new_chunk(const struct mapping *mappings, size_t count)
{
	struct maps_chunk *chunk = xmalloc(chunk_size(count));

	chunk->references = 1;
	chunk->size = chunk_size(count);
	chunk->count = count;
	memcpy(chunk->mappings, mappings, count * sizeof(*mappings));
	return chunk;
}

static struct maps_chunk *with_room(struct maps_chunk *chunk, size_t more)
{
	size_t size = chunk_size(chunk->count + more);

	if (size > chunk->size) {
		chunk = xrealloc(chunk, size);
		chunk->size = size;
	}
	return chunk;
}

static void put_chunk(struct maps_chunk *chunk, struct dsos *dsos)
{
	if (--chunk->references)
		return;
	for (size_t i = 0; i < chunk->count; i++)
		dsos_put(dsos, chunk->mappings[i].dso);
	free(chunk);
}

static void unshare_slot(struct maps_slot *slot)
{
	struct maps_chunk *chunk = slot->chunk;

	if (chunk->references > 1) {
		chunk->references--;
		chunk = new_chunk(chunk->mappings, chunk->count);
		for (size_t i = 0; i < chunk->count; i++)
			chunk->mappings[i].dso->references++;
	}
	for (size_t i = 0; slot->inherited && i < chunk->count; i++)
		chunk->mappings[i].module = 0;
	*slot = (struct maps_slot){ slot->end, chunk, false };
}

/* As first_above(). A chunk is short, and these loads, unlike a bisection's, can all overlap. */
static size_t count_below(const struct maps_chunk *chunk, uint64_t address)
{
	size_t count = 0;

	for (size_t i = 0; i < chunk->count; i++)
		count += chunk->mappings[i].end <= address;
	return count;
}

struct mapping *maps_search(struct maps *maps, uint64_t address)
{
	struct maps_slot *slot = maps->slots.items;
	struct mapping *mapping;

	if (!maps->slots.count)
		return NULL;
	slot += first_above(slot, maps->slots.count, address);
	if (slot->end <= address)
		return NULL;
	if (slot->inherited)
		unshare_slot(slot);
	mapping = slot->chunk->mappings + count_below(slot->chunk, address);
	if (mapping->start > address)
		return NULL;
	maps->recent = mapping;
	return mapping;
}

const struct mapping *maps_above(const struct maps *maps, uint64_t address)
{
	size_t at = partition_point(i, maps->slots.count, maps->slots.items[i].end <= address);
	const struct maps_chunk *chunk = at < maps->slots.count ? maps->slots.items[at].chunk :
								  NULL;

	return chunk ? &chunk->mappings[first_above(chunk->mappings, chunk->count, address)] : NULL;
}

/* Takes the range of @fresh out of the slot's mappings, and with @insert puts @fresh there. */
static void overlay(struct maps_slot *slot, struct dsos *dsos, const struct mapping *fresh,
		    bool insert)
{
	struct mapping pieces[3], *old;
	struct maps_chunk *chunk;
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
		pieces[count++].dso->references++;
	}
	if (insert)
		pieces[count++] = *fresh;
	if (first < last && old[last - 1].end > fresh->end) {
		pieces[count] = old[last - 1];
		pieces[count].start = fresh->end;
		pieces[count++].dso->references++;
	}
	for (size_t i = first; i < last; i++)
		dsos_put(dsos, old[i].dso);

	memmove(old + first + count, old + last, (chunk->count - last) * sizeof(*old));
	memcpy(old + first, pieces, count * sizeof(*old));
	chunk->count += count - (last - first);
	slot->chunk = chunk;
	slot->end = old[chunk->count - 1].end;
}

/* Takes the range of @fresh out of the slots from @at on. They begin above its start. */
static void clear_from(struct maps *maps, struct dsos *dsos, size_t at,
		       const struct mapping *fresh)
{
	struct maps_slot *slots = maps->slots.items;
	size_t kept = at;

	while (kept < maps->slots.count && slots[kept].end <= fresh->end)
		put_chunk(slots[kept++].chunk, dsos);
	if (kept < maps->slots.count && slots[kept].chunk->mappings[0].start < fresh->end)
		overlay(&slots[kept], dsos, fresh, false);
	if (kept > at)
		memmove(slots + at, slots + kept, (maps->slots.count - kept) * sizeof(*slots));
	maps->slots.count -= kept - at;
}

static void insert_slot(struct maps *maps, size_t at, struct maps_chunk *chunk)
{
	struct maps_slot *slot;

	array_reserve(&maps->slots, 1);
	slot = &maps->slots.items[at];
	memmove(slot + 1, slot, (maps->slots.count++ - at) * sizeof(*slot));
	*slot = (struct maps_slot){ chunk->mappings[chunk->count - 1].end, chunk, false };
}

static void split_slot(struct maps *maps, size_t at)
{
	struct maps_slot *slot = &maps->slots.items[at];
	size_t half = slot->chunk->count / 2;
	struct maps_chunk *upper =
		new_chunk(slot->chunk->mappings + half, slot->chunk->count - half);

	slot->chunk->count = half;
	slot->end = slot->chunk->mappings[half - 1].end;
	insert_slot(maps, at + 1, upper);
}

/*
 * Whether to look for moved text now, while the process lives. A program maps memory over its code,
 * copies the code back, and protects the memory again. That makes two records.
 */
static bool covers_text(struct maps *maps, const struct mapping *fresh)
{
	const struct mapping *old = maps_above(maps, fresh->start);
	bool is_first = old && old->start < fresh->end && !old->dso->may_hold_moved_text;

	if (!is_first && fresh->start != maps->covered)
		return false;
	maps->covered = is_first ? fresh->start : 0;
	return true;
}

static void insert(struct maps *maps, struct dsos *dsos, const struct mapping *fresh)
{
	size_t at;

	maps->recent = NULL;
	if (!maps->slots.count) {
		insert_slot(maps, 0, new_chunk(fresh, 1));
		return;
	}
	/* The last slot also takes what lies above it. */
	at = first_above(maps->slots.items, maps->slots.count, fresh->start);
	if (fresh->end > maps->slots.items[at].end)
		clear_from(maps, dsos, at + 1, fresh);
	overlay(&maps->slots.items[at], dsos, fresh, true);
	if (maps->slots.items[at].chunk->count > CHUNK_MAPPINGS)
		split_slot(maps, at);
}

bool maps_map(struct maps *maps, struct dsos *dsos, const struct sep_map *map,
	      uint64_t wall_time)
{
	struct mapping fresh = { map->start, map->start + map->length, .wall_time = wall_time };
	bool is_code = !(map->head.flags & SEP_MAP_DATA), covers;

	if (fresh.end <= fresh.start)
		return false;
	fresh.dso = dsos_get(dsos, map);
	if (fresh.dso->kind == TB7_MODULE_FILE)
		fresh.bias = map->start - map->offset;
	else if (fresh.dso->kind == TB7_MODULE_VDSO)
		fresh.bias = map->start;
	if (is_code && fresh.dso->kind == TB7_MODULE_FILE)
		dsos_note_mapping(dsos, fresh.dso, map, wall_time);
	covers = is_code && fresh.dso->may_hold_moved_text && covers_text(maps, &fresh);
	/* What older memory has replaced is not known. */
	if (covers || (fresh.dso->may_hold_moved_text && map->head.flags & MAP_EXISTING))
		maps->text_is_unchecked = true;
	insert(maps, dsos, &fresh);
	return covers;
}

void maps_inherit(struct maps *child, const struct maps *parent)
{
	struct maps_slot *slots = array_reserve(&child->slots, parent->slots.count);

	for (size_t i = 0; i < parent->slots.count; i++) {
		slots[i] = parent->slots.items[i];
		slots[i].inherited = true;
		slots[i].chunk->references++;
	}
	child->slots.count = parent->slots.count;
	child->text_is_unchecked = parent->text_is_unchecked;
}

void maps_clear(struct maps *maps, struct dsos *dsos)
{
	while (maps->slots.count)
		put_chunk(maps->slots.items[--maps->slots.count].chunk, dsos);
	maps->recent = NULL;
	maps->text_is_unchecked = false;
}

void maps_free(struct maps *maps, struct dsos *dsos)
{
	maps_clear(maps, dsos);
	free(maps->slots.items);
	idmap_free(&maps->placements);
	free(maps->copies.items);
}

static void change_dso(struct mapping *mapping, struct dsos *dsos, struct dso *dso, uint64_t bias)
{
	dso->references++;
	dsos_put(dsos, mapping->dso);
	mapping->dso = dso;
	mapping->bias = bias;
	mapping->module = 0;
}

struct restoring {
	struct maps *maps;
	struct dsos *dsos;
};

static void restore_file(void *context, const struct moved_text *text)
{
	const struct restoring *to = context;
	struct dso *dso = dsos_get_file(to->dsos, &text->file);
	const struct mapping *next;
	uint64_t at = text->start;

	while ((next = maps_above(to->maps, at)) && next->start < text->end) {
		struct mapping *mapping = maps_search(to->maps, next->start);

		if (mapping->dso->may_hold_moved_text)
			change_dso(mapping, to->dsos, dso, text->bias);
		at = mapping->end;
	}
	dsos_put(to->dsos, dso);
}

void maps_find_moved_text(struct maps *maps, struct dsos *dsos, uint32_t pid)
{
	if (dsos->host)
		dsos->host->list_moved_text(pid, restore_file, &(struct restoring){ maps, dsos });
}

/* A module row keeps one bias in each process, so that a location gives one address. */
static size_t copy_for(struct maps *maps, const struct mapping *mapping)
{
	uint32_t placement = idmap_get(&maps->placements, (uintptr_t)mapping->dso, mapping->bias);
	uint32_t total = idmap_get(&maps->placements, 0, (uintptr_t)mapping->dso);

	while (maps->copies.count < maps->placements.keys.count)
		*array_push(&maps->copies) = 0;
	if (!maps->copies.items[placement])
		maps->copies.items[placement] = ++maps->copies.items[total];
	return maps->copies.items[placement] - 1;
}

/* By the first ELF file that it has mapped. */
static bool is_i386(const struct maps *maps, struct dsos *dsos, uint32_t pid)
{
	maps_for_each(mapping, maps) {
		if (mapping->dso->kind != TB7_MODULE_FILE)
			continue;
		if (mapping->dso->copy < 0)
			dsos_verify(dsos, mapping->dso, binary_mapping_of(mapping, pid));
		if (mapping->dso->elf_machine)
			return mapping->dso->elf_machine == EM_386;
	}
	return false;
}

void maps_add_rows(struct maps *maps, struct dsos *dsos, struct mapping *mapping,
		   uint32_t pid, uint32_t process)
{
	if (dsos_is_vdso32(mapping->dso) && !is_i386(maps, dsos, pid)) {
		dsos_put(dsos, mapping->dso);
		mapping->dso = dsos_get_other_vdso(dsos);
	}
	if (mapping->dso->kind == TB7_MODULE_FILE) {
		struct dso *dso = dsos_resolve(dsos, mapping->dso, mapping->start - mapping->bias,
					       binary_mapping_of(mapping, pid));

		if (dso != mapping->dso)
			change_dso(mapping, dsos, dso, mapping->bias + dso->archive_offset);
	}
	mapping->module = dsos_module(dsos, mapping->dso, copy_for(maps, mapping),
				      binary_mapping_of(mapping, pid));
	tb7_add(dsos->writer, TB7_MAPPINGS, &(struct tb7_mapping){
		.process = process,
		.module = mapping->module,
		.start = mapping->start,
		.length = mapping->end - mapping->start,
		.offset = mapping->start - mapping->bias,
	});
}
