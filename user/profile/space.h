/* SPDX-License-Identifier: GPL-2.0 */
/* The executable mappings of one process, as they are now. */
#ifndef SEP_PROFILE_SPACE_H
#define SEP_PROFILE_SPACE_H

#include "profile/files.h"

struct mapping {
	uint64_t start, end;
	uint64_t bias;		/* an address less its offset in the module */
	uint64_t wall_time;
	struct mapped_file *file;
	uint32_t module;	/* 0 until space_announce() */
};

struct placement {
	const struct mapped_file *file;
	uint64_t bias;
};

struct space {
	ARRAY(struct mapping) mappings;		/* ascending and disjoint */
	ARRAY(struct placement) placements;	/* of every mapping ever announced */
	struct mapping *recent;
};

void space_map(struct space *space, struct files *files, const struct sep_map *map,
	       uint64_t wall_time);
/* @child is empty. */
void space_inherit(struct space *child, const struct space *parent);
void space_free(struct space *space, struct files *files);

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
