/* SPDX-License-Identifier: GPL-2.0 */
/* Reads DWARF's numbers from bytes that are not trusted. Past the end, all are 0. */
#ifndef SEP_UNWIND_CURSOR_H
#define SEP_UNWIND_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline bool cursor_more(const struct cursor *cursor)
{
	return !cursor->failed && cursor->at < cursor->end;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	if (cursor->at > cursor->end || size > (uint64_t)(cursor->end - cursor->at))
		cursor->failed = true;
	else
		cursor->at += size;
	return !cursor->failed;
}

/* @size is 1 to 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned int size)
{
	uint64_t value = 0;

	if (cursor_skip(cursor, size))
		memcpy(&value, cursor->at - size, size);
	return value;
}

static inline uint64_t sign_extend(uint64_t value, unsigned int bits)
{
	return bits < 64 ? (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits)) : value;
}

static inline uint64_t cursor_signed(struct cursor *cursor, unsigned int size)
{
	return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed ? sign_extend(value, shift + 7) : value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb(cursor, false);
}

static inline uint64_t cursor_sleb(struct cursor *cursor)
{
	return cursor_leb(cursor, true);
}

#endif
