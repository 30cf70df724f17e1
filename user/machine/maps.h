/* SPDX-License-Identifier: GPL-2.0 */
/* The executable mappings of one process, as they are now. */
#ifndef SEP_PROFILE_SPACE_H
#define SEP_PROFILE_SPACE_H

#include "profile/files.h"

struct space_chunk;

struct mapping {
	uint64_t start, end;
	uint64_t bias;		/* an address less its offset in the module */
	uint64_t wall_time;
	struct mapped_file *file;
	uint32_t module;	/* 0 until space_announce() */
};

/* Some neighbouring mappings, which forked processes share until one of them changes any. */
struct space_slot {
	uint64_t end;		/* of the last */
	struct space_chunk *chunk;
	bool inherited;		/* the mappings' modules are those of another process */
};

/* One that is all zeroes is empty. */
struct space {
	ARRAY(struct space_slot) slots;		/* ascending and disjoint, as their mappings are */
	struct mapping *recent;
	struct htab *placements;		/* of every mapping ever announced, or NULL */
};

/* Ends the life of every pointer to a mapping of @space, as does space_clear(). */
void space_map(struct space *space, struct files *files, const struct sep_map *map,
	       uint64_t wall_time);
/* @child is empty. */
void space_inherit(struct space *child, const struct space *parent);
/* Forgets the mappings. The rows that they were announced with stay true. */
void space_clear(struct space *space, struct files *files);
void space_free(struct space *space, struct files *files);

/* In ascending order, for as long as @visit returns true. */
void space_each(const struct space *space, bool (*visit)(void *, const struct mapping *),
		void *context);

struct mapping *space_search(struct space *space, uint64_t address);

static inline struct mapping *space_find(struct space *space, uint64_t address)
{
	struct mapping *recent = space->recent;

	if (recent && address >= recent->start && address < recent->end)
		return recent;
	return space_search(space, address);
}

/* Gives @mapping its module and its row, as a mapping of the row @process. */
void space_announce(struct space *space, struct files *files, struct mapping *mapping,
		    uint32_t pid, uint32_t process);

#endif
