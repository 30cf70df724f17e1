/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that DWARF defines. Like the rest of libdw's work, it is for a confined worker. */
#ifndef SEP_SYMBOLS_DEFINITIONS_H
#define SEP_SYMBOLS_DEFINITIONS_H

#include <elfutils/libdw.h>

#include "base/numbering.h"

/* Functions by name. One that is all zeroes is empty. */
struct definitions {
	struct numbering names;

	ARRAY(const void *) items;	/* by number in @names: what stands for the function */
};

/* Adds those of one unit, whether or not they have code of their own. */
void definitions_add(struct definitions *definitions, Dwarf_Die *unit);
/* NULL if there is none. @symbol may be that of a clone, such as "parse.constprop.0". */
const void *definitions_find(struct definitions *definitions, const char *symbol);
void definitions_free(struct definitions *definitions);

typedef void definition_fn(void *context, size_t index, Dwarf_Die *function, Dwarf_Die *unit);

/* Visits each function whose code starts at one of @addresses, which ascend. */
void definitions_at(Dwarf *dwarf, const uint64_t *addresses, size_t count, definition_fn *visit,
		    void *context);

/* An attribute of @die or of what it is an instance of, or NULL. */
const char *definition_text(Dwarf_Die *die, unsigned int name);
/* Its symbol, or else its name, or "". */
const char *definition_symbol(Dwarf_Die *die);
bool definition_is_external(Dwarf_Die *die);
/* What tells the instances of a Rust function apart, as in "<u8>" or "{closure#1}", or "". */
const char *definition_instance(Dwarf_Die *die);
/* @name in the folder in which @unit was compiled, without "." and "..". To be freed. */
char *definition_path(Dwarf_Die *unit, const char *name);
/* As the origin of a source line. To be freed. */
char *definition_origin(Dwarf_Die *die);

#endif
