/* SPDX-License-Identifier: GPL-2.0 */
/* libiberty's hash table, with a loop in place of its callbacks. */
#ifndef SEP_BASE_HTAB_H
#define SEP_BASE_HTAB_H

#include "base/util.h"

#include <libiberty/hashtab.h>

/* The first entry from slot *@at on, or NULL. *@at moves past it. */
static inline void *htab_next(const struct htab *table, size_t *at)
{
	while (*at < table->size) {
		void *entry = table->entries[(*at)++];

		if (entry && entry != HTAB_DELETED_ENTRY)
			return entry;
	}
	return NULL;
}

/* Sets the pointer @entry to each. The body may remove entries, but must not add any. */
#define htab_for_each(entry, table) \
	for (size_t at_ = 0; ((entry) = htab_next(table, &at_));)

#endif
