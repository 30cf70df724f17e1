/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines and inlined calls from DWARF. Only the units that hold an address are read. */
#ifndef SEP_SYMBOLS_LINES_H
#define SEP_SYMBOLS_LINES_H

#include "symbols/image.h"
#include "symbols/query.h"

/*
 * By virtual address. False if @debug has no DWARF that can be read. It is for
 * a confined worker: libdw opens files that the DWARF names, unchecked.
 */
bool lines_search(const struct image *debug, const struct image *supplement,
		  const struct line_query *query);

#endif
