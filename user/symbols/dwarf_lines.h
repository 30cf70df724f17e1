/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines and inlined calls from DWARF. Only the units that hold an address are read. */
#ifndef SEP_SYMBOLS_DWARF_LINES_H
#define SEP_SYMBOLS_DWARF_LINES_H

#include "symbols/dwarf_functions.h"
#include "symbols/query.h"

/*
 * False if @debug has no DWARF that can be read. Either Dwarf may be open all the same. It is
 * for a sandbox: libdw opens files that the DWARF names, unchecked.
 */
bool debug_info_open(struct debug_info *info, const struct image *debug,
		     const struct image *supplement, struct split_dwarf *split);

/* By virtual address. False if there is no unit. */
bool lines_search(const struct debug_info *info, const struct line_query *query);

#endif
