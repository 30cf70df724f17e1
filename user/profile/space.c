// SPDX-License-Identifier: GPL-2.0
#include "profile/space.h"

#include <elf.h>

/* The index of the first mapping that ends above @address. The halving needs no branch. */
static inline size_t first_above(const struct space *space, uint64_t address)
{
	const struct mapping *low = space->mappings.items;
	size_t count = space->mappings.count;

	if (!count)
		return 0;
	for (size_t half; (half = count / 2); count -= half)
		low += low[half - 1].end <= address ? half : 0;
	return (size_t)(low - space->mappings.items) + (low->end <= address);
}

struct mapping *space_search(struct space *space, uint64_t address)
{
	size_t at = first_above(space, address);

	if (at == space->mappings.count || space->mappings.items[at].start > address)
		return NULL;
	space->recent = &space->mappings.items[at];
	return space->recent;
}

/* Puts @count @pieces in the place of the mappings from @first up to @last. */
static void splice(struct space *space, size_t first, size_t last, const struct mapping *pieces,
		   size_t count)
{
	struct mapping *mappings;

	array_reserve(&space->mappings, count);
	mappings = space->mappings.items;
	memmove(mappings + first + count, mappings + last,
		(space->mappings.count - last) * sizeof(*mappings));
	memcpy(mappings + first, pieces, count * sizeof(*mappings));
	space->mappings.count += count - (last - first);
	space->recent = NULL;
}

void space_map(struct space *space, struct files *files, const struct sep_map *map,
	       uint64_t wall_time)
{
	struct mapping fresh = { map->start, map->start + map->length, .wall_time = wall_time };
	const struct mapping *old = space->mappings.items;
	size_t first = first_above(space, fresh.start), last = first, count = 0;
	struct mapping pieces[3];

	if (fresh.end <= fresh.start)
		return;
	fresh.file = files_get(files, map);
	if (fresh.file->kind == TB7_MODULE_FILE)
		fresh.bias = map->start - map->offset;
	else if (fresh.file->kind == TB7_MODULE_VDSO)
		fresh.bias = map->start;

	while (last < space->mappings.count && old[last].start < fresh.end)
		last++;
	if (first < last && old[first].start < fresh.start) {
		pieces[count] = old[first];
		pieces[count].end = fresh.start;
		pieces[count++].file->references++;
	}
	pieces[count++] = fresh;
	if (first < last && old[last - 1].end > fresh.end) {
		pieces[count] = old[last - 1];
		pieces[count].start = fresh.end;
		pieces[count++].file->references++;
	}
	for (size_t i = first; i < last; i++)
		files_put(files, old[i].file);
	splice(space, first, last, pieces, count);
}

void space_inherit(struct space *child, const struct space *parent)
{
	struct mapping *mappings = array_reserve(&child->mappings, parent->mappings.count);

	for (size_t i = 0; i < parent->mappings.count; i++) {
		mappings[i] = parent->mappings.items[i];
		mappings[i].module = 0;
		mappings[i].file->references++;
	}
	child->mappings.count = parent->mappings.count;
}

void space_free(struct space *space, struct files *files)
{
	for (size_t i = 0; i < space->mappings.count; i++)
		files_put(files, space->mappings.items[i].file);
	free(space->mappings.items);
	free(space->placements.items);
}

/* A module has one bias in a process for good, so that a location gives one address. */
static size_t copy_for(struct space *space, const struct mapping *mapping)
{
	size_t copy = 0;

	for (size_t i = 0; i < space->placements.count; i++) {
		const struct placement *placement = &space->placements.items[i];

		if (placement->file != mapping->file)
			continue;
		if (placement->bias == mapping->bias)
			return copy;
		copy++;
	}
	*array_push(&space->placements) = (struct placement){ mapping->file, mapping->bias };
	return copy;
}

static struct binary_mapping whereabouts(const struct mapping *mapping, uint32_t pid)
{
	return (struct binary_mapping){ pid, mapping->start, mapping->end, mapping->wall_time };
}

static bool is_i386(struct space *space, struct files *files, uint32_t pid)
{
	for (size_t i = 0; i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];
		struct binary_mapping where = whereabouts(mapping, pid);

		if (mapping->file->kind != TB7_MODULE_FILE)
			continue;
		files_verify(files, mapping->file, &where);
		if (mapping->file->machine)
			return mapping->file->machine == EM_386;
	}
	return false;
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
