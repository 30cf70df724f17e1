/* SPDX-License-Identifier: GPL-2.0 */
/* Puts together what each table of a binary and its debug file says about functions. */
#ifndef SEP_SYMBOLS_FUNCTIONS_H
#define SEP_SYMBOLS_FUNCTIONS_H

#include "symbols/golang.h"
#include "symbols/symtab.h"

struct function_sources {
	const struct image *binary, *debug;	/* either may be blank */
	const struct golang *go;		/* or NULL */
	bool vdso;

	/* From functions_open(): */
	struct symtab tables[2];		/* the fuller one first */
	size_t nr_tables;
	struct image mini;			/* MiniDebugInfo, to be closed */
	bool full;				/* or only exported functions can be named */
};

void functions_open(struct function_sources *sources);

/*
 * The symbol for each of the virtual @addresses, which ascend, or one without a name. The array and
 * the names are to be freed.
 */
struct symbol *functions_search(const struct function_sources *sources, const uint64_t *addresses,
				size_t count);

#endif
