/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow. One that is all zeroes is empty; free(array.items) ends it. */
#ifndef SEP_BASE_ARRAY_H
#define SEP_BASE_ARRAY_H

#include <stdlib.h>

#include "base/util.h"

#define ARRAY(type) struct { typeof(type) *items; size_t count, capacity; }

static inline void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = needed + needed / 2 + 4;
	return xrealloc(items, *capacity * item_size);
}

/* Makes room for @more items, and gives the place of the first. */
#define array_reserve(array, more) ({							\
	typeof(array) reserved_ = (array);						\
											\
	reserved_->items = array_grow(reserved_->items, &reserved_->capacity,		\
				      reserved_->count + (more),			\
				      sizeof(typeof(*reserved_->items)));		\
	reserved_->items + reserved_->count;						\
})

/* Appends an item, and gives its place for the caller to fill. */
#define array_push(array) ({								\
	typeof(array) pushed_ = (array);						\
											\
	array_reserve(pushed_, 1);							\
	pushed_->items + pushed_->count++;						\
})

static inline void array_sort(void *items, size_t count, size_t item_size,
			      int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, item_size, compare);
}

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

#endif
