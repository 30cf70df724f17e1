/* SPDX-License-Identifier: GPL-2.0 */
/* Binary output, put together in memory. */
#ifndef SEP_BASE_BUFFER_H
#define SEP_BASE_BUFFER_H

#include "base/array.h"

typedef ARRAY(uint8_t) byte_buffer;

static inline void buffer_put(byte_buffer *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(array_reserve(bytes, size), data, size);
	bytes->count += size;
}

static inline void buffer_put_u32(byte_buffer *bytes, uint64_t value)
{
	buffer_put(bytes, &(uint32_t){ (uint32_t)value }, sizeof(uint32_t));
}

static inline void buffer_put_u64(byte_buffer *bytes, uint64_t value)
{
	buffer_put(bytes, &value, sizeof(value));
}

/* Unsigned LEB128 */
static inline void buffer_put_varint(byte_buffer *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*array_push(bytes) = (uint8_t)(value | 0x80);
	*array_push(bytes) = (uint8_t)value;
}

#endif
