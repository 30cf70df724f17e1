/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays that grow. One that is all zeroes is empty; free(array.items) frees it. */
#ifndef SEP_BASE_ARRAY_H
#define SEP_BASE_ARRAY_H

#include <stdlib.h>

#include "base/util.h"

/* As the kernel's: calls @function on the variable when it goes out of scope. */
#define __cleanup(function) __attribute__((cleanup(function)))

/* With a tag, for one that is passed to functions. */
#define TAGGED_ARRAY(tag, type)	struct tag { typeof(type) *items; size_t count, capacity; }
#define ARRAY(type)		TAGGED_ARRAY(, type)

static inline void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = needed + needed / 2 + 4;
	return xrealloc(items, *capacity * item_size);
}

/* Makes room for @more items, and returns the address of the first. */
#define array_reserve(array, more) ({							\
	typeof(array) reserved_ = (array);						\
											\
	reserved_->items = array_grow(reserved_->items, &reserved_->capacity,		\
				      reserved_->count + (more),			\
				      sizeof(typeof(*reserved_->items)));		\
	reserved_->items + reserved_->count;						\
})

/* Appends an item, and returns its address for the caller to fill. */
#define array_push(array) ({								\
	typeof(array) pushed_ = (array);						\
											\
	array_reserve(pushed_, 1);							\
	pushed_->items + pushed_->count++;						\
})

/* @array is evaluated at each step, and must not grow meanwhile. */
#define array_for_each(item, array)							\
	for (typeof(&*(array)->items) item = (array)->items;				\
	     (item) && (item) < (array)->items + (array)->count; (item)++)

/*
 * Binary search. Of the indexes @i below @count, those for which @is_before holds come first,
 * and this is their number.
 */
#define partition_point(i, count, is_before) ({						\
	size_t low_ = 0, high_ = (count);						\
											\
	while (low_ < high_) {								\
		size_t i = low_ + (high_ - low_) / 2;					\
											\
		if (is_before)								\
			low_ = (i) + 1;							\
		else									\
			high_ = (i);							\
	}										\
	low_;										\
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
