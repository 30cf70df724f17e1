/* SPDX-License-Identifier: GPL-2.0 */
/* A question to a source of names: which functions hold these addresses? */
#ifndef SEP_SYMBOLS_QUERY_H
#define SEP_SYMBOLS_QUERY_H

#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start, size;
	const char *name;
	const char *owner;	/* the kernel module that it belongs to, or "" */
};

struct symbol_query {
	const uint64_t *addresses;	/* ascending, each once */
	size_t count;
	/* Called in order, for each address that has a name. @symbol lasts for the call. */
	void (*found)(void *context, uint64_t address, const struct symbol *symbol);
	void *context;
};

/* The index of the first of @addresses that is not below @address, or @count. */
static inline size_t address_rank(const uint64_t *addresses, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (addresses[middle] < address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#endif
