/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a DWARF line program. libdw's own reader merges a unit's sequences, so
 * the lines of functions that the linker dropped, which start at 0, get mixed
 * with those of the code that really is at low addresses.
 */
#ifndef SEP_SYMBOLS_LINETABLE_H
#define SEP_SYMBOLS_LINETABLE_H

#include "symbols/bytes.h"

struct line_row {
	uint64_t start, end;
	uint64_t file;
	uint32_t number;
};

struct line_program {
	struct bytes table;	/* from the unit's header on */
	uint64_t lowest;	/* a sequence that starts below this was dropped */
	void (*visit)(void *context, const struct line_row *row);
	void *context;
};

void line_program_run(const struct line_program *program);

#endif
