/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that DWARF defines. Like the rest of libdw's work, it is for a sandbox. */
#ifndef SEP_SYMBOLS_DWARF_FUNCTIONS_H
#define SEP_SYMBOLS_DWARF_FUNCTIONS_H

#include "symbols/dwarf_split.h"

struct debug_info {
	Dwarf *dwarf, *shared;
	const struct image *image;
	struct split_dwarf *split;
};

/* A function's DIE, and the address at which its code starts. */
struct function_die {
	uint64_t start;
	Dwarf_Die function, unit;
};

TAGGED_ARRAY(function_dies, struct function_die);

/* Each function whose code starts at one of @addresses, which ascend. */
struct function_dies definitions_at(const struct debug_info *info, const uint64_t *addresses,
				    size_t count);

/* An attribute of @die or of what it is an instance of, or NULL. */
const char *definition_text(Dwarf_Die *die, unsigned int name);
/* Its symbol, or else its name, or "". */
const char *definition_symbol(Dwarf_Die *die);
bool definition_is_external(Dwarf_Die *die);
/* What tells the instances of a Rust function apart, as in "<u8>" or "{closure#1}", or "". */
const char *definition_instance(Dwarf_Die *die);
/* @name in the folder in which @unit was compiled; the second drops "." and "..". To be freed. */
char *definition_join_path(Dwarf_Die *unit, const char *name);
char *definition_path(Dwarf_Die *unit, const char *name);
/* What tells it from others of its name: "FILE:LINE", a Rust instance, or "". To be freed. */
char *definition_origin(Dwarf_Die *die);

#endif
