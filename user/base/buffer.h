/* SPDX-License-Identifier: GPL-2.0 */
/* Binary output, put together in memory. */
#ifndef SEP_EXPORT_BYTES_H
#define SEP_EXPORT_BYTES_H

#include "base/array.h"

typedef ARRAY(uint8_t) byte_list;

static inline void bytes_put(byte_list *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(array_reserve(bytes, size), data, size);
	bytes->count += size;
}

static inline void bytes_put_u32(byte_list *bytes, uint64_t value)
{
	bytes_put(bytes, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
}

static inline void bytes_put_u64(byte_list *bytes, uint64_t value)
{
	bytes_put(bytes, &value, sizeof(value));
}

/* Unsigned LEB128 */
static inline void bytes_put_varint(byte_list *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*array_push(bytes) = (uint8_t)(value | 0x80);
	*array_push(bytes) = (uint8_t)value;
}

#endif
