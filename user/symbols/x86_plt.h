/* SPDX-License-Identifier: GPL-2.0 */
/* The stubs through which x86 code calls other modules, which no symbol table lists. */
#ifndef SEP_SYMBOLS_PLT_H
#define SEP_SYMBOLS_PLT_H

#include "symbols/image.h"
#include "symbols/symtab.h"

/* Names each as NAME@plt. @symtab, which may be NULL, names the targets of local indirect calls. */
void plt_search(const struct image *image, const struct symtab *symtab,
		const struct symbol_query *query);

#endif
