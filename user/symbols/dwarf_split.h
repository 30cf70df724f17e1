/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Split DWARF, where a binary has only a skeleton of each unit, and the rest is in a .dwo or .dwp
 * file. libdw would open a .dwo by itself, which a sandbox forbids, and before 0.191 knows no .dwp.
 * So it is given each unit as a file of its own, and the lists of ranges are read here.
 */
#ifndef SEP_SYMBOLS_DWARF_SPLIT_H
#define SEP_SYMBOLS_DWARF_SPLIT_H

#include <elfutils/libdw.h>

#include "base/idmap.h"
#include "symbols/elf.h"

struct split_file {
	struct image image;
	char *name;		/* its last component */
};

struct split_unit;

/* One that is all zeroes has no files. */
struct split_dwarf {
	ARRAY(struct split_file) files;
	ARRAY(char *) missing;		/* the paths of the units that were not in them */
	struct idmap ids;

	ARRAY(struct split_unit *) units;	/* by number in @ids; NULL if it is missing */
};

/* The DIEs of a compilation unit, wherever they are. */
struct dwarf_unit {
	Dwarf_Die die;
	const struct split_unit *split;		/* or NULL */
};

/* Takes over @image, if it has split units. */
bool split_dwarf_add(struct split_dwarf *split, const struct image *image, const char *path);
void split_dwarf_free(struct split_dwarf *split);

/* The unit for which @root, a unit of @image, is the skeleton; or else @root itself. */
struct dwarf_unit split_dwarf_unit(struct split_dwarf *split, const struct image *image,
				   Dwarf_Die *root);

/* The ranges of addresses that a DIE covers. Set @unit and @die, and zero the rest. */
struct die_ranges {
	const struct dwarf_unit *unit;
	Dwarf_Die *die;
	Dwarf_Addr start, end;

	Dwarf_Addr base;
	ptrdiff_t position;
	struct bytes list;
};

bool die_ranges_next(struct die_ranges *ranges);

#endif
