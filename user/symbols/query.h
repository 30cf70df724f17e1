/* SPDX-License-Identifier: GPL-2.0 */
/* A question to a source of symbols: which functions hold these addresses? */
#ifndef SEP_SYMBOLS_QUERY_H
#define SEP_SYMBOLS_QUERY_H

#include "base/array.h"

struct symbol {
	uint64_t start, size;
	const char *name;	/* "" if only the unwind table knows of it */
	const char *owner;	/* the kernel module that it belongs to, or "" */
	bool guessed;		/* it has no size of its own, and reaches to the next symbol */

	/* These are as in a row of a file's symbols. The texts may be NULL. */
	bool is_ambiguous, is_copy;
	uint32_t nr_others;
	const char *origin, *others;
};

struct symbol_query {
	const uint64_t *addresses;	/* ascending, each once */
	size_t count;
	/* Called for each address that has a name, as a rule in order. @symbol lasts for it. */
	void (*found)(void *context, uint64_t address, const struct symbol *symbol);
	void *context;
};

struct source_line {
	const char *file;
	const char *function;	/* "" in the first line, which is in the symbol's own */
	uint32_t number;
	const char *origin;	/* of the function, as in a row of a file's lines; may be NULL */
};

struct line_query {
	const uint64_t *addresses;	/* ascending, each once */
	size_t count;
	/* Called in any order, once for an address at most. Each line calls the one after it. */
	void (*found)(void *context, size_t index, const struct source_line *lines, size_t count);
	void *context;
};

/* Sorts them, drops the repeats, and returns how many are left. */
size_t addresses_sort(uint64_t *addresses, size_t count);

/* The index of the first of @addresses that is not below @address, or @count. */
static inline size_t address_rank(const uint64_t *addresses, size_t count, uint64_t address)
{
	return partition_point(i, count, addresses[i] < address);
}

#endif
