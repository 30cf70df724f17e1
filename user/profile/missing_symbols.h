/* SPDX-License-Identifier: GPL-2.0 */
/* Which modules lack symbols, and what would supply them. It depends on the file alone. */
#ifndef SEP_PROFILE_MISSING_SYMBOLS_H
#define SEP_PROFILE_MISSING_SYMBOLS_H

#include "profile/profile.h"

#define SYMBOLIZATION_UNTRIED (-1)

struct missing_symbols {
	const struct tb7_module *module;
	const char *reason;	/* one of the words in docs/symbols.md */
	const char *remedy;	/* whole sentences */
	uint64_t samples;	/* without a function; set by missing_symbols_by_path() */
};

/* Whether the run was killed or had -no-auto-finalize, and has not been finalized since. */
bool symbolization_was_deferred(const struct profile *profile);

/* By module: the last result of symbolizing it, or SYMBOLIZATION_UNTRIED. To be freed. */
int *symbolization_results(const struct profile *profile);

/* The sampled files whose symbols were missing, unreadable or stripped. To be freed. */
struct missing_symbols *missing_symbols_list(const struct profile *profile, size_t *count);
/*
 * Every module that has unnamed @samples (by module), summed for each path and reason, and the
 * most first. To be freed.
 */
struct missing_symbols *missing_symbols_by_path(const struct profile *profile,
						const uint64_t *samples, size_t *count);

#endif
