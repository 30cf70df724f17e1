/* SPDX-License-Identifier: GPL-2.0 */
/* The executable mappings of one process, as they are now. */
#ifndef SEP_MACHINE_MAPS_H
#define SEP_MACHINE_MAPS_H

#include "base/idmap.h"
#include "machine/dsos.h"

#define MAPS_PREFETCHED 12	/* mappings: as many as most processes have */

struct mapping {
	uint64_t start, end;
	uint64_t bias;		/* an address less its offset in the module */
	uint64_t wall_time;
	struct dso *dso;
	uint32_t module;	/* 0 until maps_add_rows() */
};

static inline struct binary_mapping binary_mapping_of(const struct mapping *mapping, uint32_t pid)
{
	return (struct binary_mapping){ pid, mapping->start, mapping->end, mapping->wall_time };
}

struct maps_slot {
	uint64_t end;		/* of the last */
	struct maps_chunk *chunk;
	bool inherited;		/* the mappings' modules are those of another process */
};

/* One that is all zeroes is empty. */
struct maps {
	ARRAY(struct maps_slot) slots;		/* ascending and disjoint, as their mappings are */
	struct mapping *recent;
	uint64_t covered;		/* where memory has just replaced a file's code, or 0 */
	bool text_is_unchecked;		/* some memory may hold a file's moved text */
	/* Each (file, bias) that has had a row, and (0, file) for each of those files. */
	struct idmap placements;

	ARRAY(uint32_t) copies;		/* by placement: which copy it is, from 1; or how many */
};

/*
 * Invalidates every pointer to a mapping of @maps, as does maps_clear(). True if the process may
 * just have moved a file's text.
 */
bool maps_map(struct maps *maps, struct dsos *dsos, const struct sep_map *map,
	      uint64_t wall_time);
/* @child is empty. */
void maps_inherit(struct maps *child, const struct maps *parent);
/* Forgets the mappings. Their files keep their module rows if they are mapped again. */
void maps_clear(struct maps *maps, struct dsos *dsos);
void maps_free(struct maps *maps, struct dsos *dsos);

/* The lowest mapping that ends above @address, or NULL. */
const struct mapping *maps_above(const struct maps *maps, uint64_t address);

#define maps_for_each(item, maps)					\
	for (const struct mapping *item = maps_above(maps, 0); (item);	\
	     (item) = maps_above(maps, (item)->end))

/* Where a search would read: the slots, and the first of their chunks. */
struct maps_hint {
	const char *slots, *chunk;
};

static inline struct maps_hint maps_hint(const struct maps *maps)
{
	const struct maps_slot *slots = maps->slots.items;

	return (struct maps_hint){ (const char *)slots,
				   maps->slots.count ? (const char *)slots->chunk : NULL };
}

static __always_inline void maps_prefetch(struct maps_hint hint)
{
	if (!hint.chunk)
		return;
	__builtin_prefetch(hint.slots);
#pragma GCC unroll 16
	for (size_t at = 0; at < MAPS_PREFETCHED * sizeof(struct mapping); at += CACHE_LINE)
		__builtin_prefetch(hint.chunk + at);
}

struct mapping *maps_search(struct maps *maps, uint64_t address);

static inline struct mapping *maps_find(struct maps *maps, uint64_t address)
{
	struct mapping *recent = maps->recent;

	if (recent && address >= recent->start && address < recent->end)
		return recent;
	return maps_search(maps, address);
}

/* Each mapping that holds a file's moved text becomes one of that file, in place. */
void maps_find_moved_text(struct maps *maps, struct dsos *dsos, uint32_t pid);

/* Comes before @mapping is taken for generated code. */
static inline void maps_check_text(struct maps *maps, struct dsos *dsos,
				   const struct mapping *mapping, uint32_t pid)
{
	if (!maps->text_is_unchecked || !mapping->dso->may_hold_moved_text)
		return;
	maps->text_is_unchecked = false;
	maps_find_moved_text(maps, dsos, pid);
}

/* Gives @mapping its module and its row, as one of the row @process. Its dso may change. */
void maps_add_rows(struct maps *maps, struct dsos *dsos, struct mapping *mapping,
		   uint32_t pid, uint32_t process);

#endif
