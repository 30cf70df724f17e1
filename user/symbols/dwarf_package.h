/* SPDX-License-Identifier: GPL-2.0 */
/* The index of a DWARF package (.dwp), in DWARF 5's form and in GNU's for DWARF 4. */
#ifndef SEP_SYMBOLS_DWARF_PACKAGE_H
#define SEP_SYMBOLS_DWARF_PACKAGE_H

#include "base/bytes.h"

/* The sections of a split unit. */
struct split_sections {
	struct bytes info, abbrev, str_offsets, rnglists, str;
};

/* Narrows a package's @sections to the unit @id. False if its @index has none. */
bool package_find_unit(struct bytes index, uint64_t id, struct split_sections *sections);

#endif
