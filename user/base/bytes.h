/* SPDX-License-Identifier: GPL-2.0 */
/* Reads little-endian numbers from bytes that may end anywhere. Past the end all is zero. */
#ifndef SEP_SYMBOLS_BYTES_H
#define SEP_SYMBOLS_BYTES_H

#include "base/util.h"

struct bytes {
	const uint8_t *at;
	size_t left;
};

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return offset < bytes.left ? (struct bytes){ bytes.at + offset, bytes.left - offset } :
				     (struct bytes){};
}

static inline struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
	struct bytes taken = { bytes->at, size <= bytes->left ? size : 0 };

	*bytes = bytes_from(*bytes, size);
	return taken;
}

static inline uint64_t bytes_number(struct bytes *bytes, size_t size)
{
	struct bytes taken = bytes_take(bytes, size);
	uint64_t value = 0;

	while (taken.left)
		value = value << 8 | taken.at[--taken.left];
	return value;
}

static inline uint64_t bytes_peek(struct bytes bytes, uint64_t offset, size_t size)
{
	bytes = bytes_from(bytes, offset);
	return bytes_number(&bytes, size);
}

static inline uint64_t bytes_leb(struct bytes *bytes, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned int shift = 0;

	do {
		byte = bytes_number(bytes, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* NULL unless a whole string is at @offset. */
static inline const char *bytes_text(struct bytes bytes, uint64_t offset)
{
	bytes = bytes_from(bytes, offset);
	return bytes.left && memchr(bytes.at, 0, bytes.left) ? (const char *)bytes.at : NULL;
}

/* Passes over @prefix if it comes next. */
static inline bool bytes_accept(struct bytes *bytes, const char *prefix)
{
	size_t size = strlen(prefix);

	if (!bytes->left || bytes->left < size || memcmp(bytes->at, prefix, size) != 0)
		return false;
	bytes_take(bytes, size);
	return true;
}

#endif
