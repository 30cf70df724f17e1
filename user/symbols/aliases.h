/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Several names at one address are either aliases of one function, of which the most familiar
 * will do, or different functions that were folded for having the same code, of which any may be
 * the one that ran. In doubt they count as folded, since to show every name is never wrong.
 */
#ifndef SEP_SYMBOLS_ALIASES_H
#define SEP_SYMBOLS_ALIASES_H

#include "symbols/query.h"

/* What may have folded functions in a file. */
enum folding {
	FOLDING_UNKNOWN,
	FOLDING_STATICS,	/* a C compiler, which keeps global functions apart */
	FOLDING_ANY,		/* a linker or rustc */
};

enum alias_binding { ALIAS_LOCAL, ALIAS_WEAK, ALIAS_GLOBAL };

struct alias {
	char *name, *origin;	/* as in a symbol */
	bool is_ambiguous, is_copy;
	enum alias_binding binding;
	const void *definition;	/* what the debug information defines by this name, or NULL */
};

/*
 * Gives @symbol the names of @aliases, of which the most familiar is first. With @proven, they
 * are folded only if they have different definitions. Returns symbol->others, to be freed.
 */
char *aliases_describe(const struct alias *aliases, size_t count, enum folding folding, bool proven,
		       struct symbol *symbol);

#endif
