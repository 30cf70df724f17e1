/* SPDX-License-Identifier: GPL-2.0 */
/* Puts together what each table of a binary and its debug file says about functions. */
#ifndef SEP_SYMBOLS_FUNCTIONS_H
#define SEP_SYMBOLS_FUNCTIONS_H

#include "symbols/golang.h"

struct function_sources {
	const struct image *binary, *debug;	/* either may be blank */
	const struct golang *go;		/* or NULL */
	bool vdso;
};

/* By virtual address. Returns false if only exported functions can be named. */
bool functions_search(const struct function_sources *sources, const struct symbol_query *query);

#endif
