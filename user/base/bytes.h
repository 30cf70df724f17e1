/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads little-endian numbers from untrusted bytes. A read past the end gives zero and makes the
 * reader fail for good, so a parser need only check once, when it has finished.
 */
#ifndef SEP_BASE_BYTES_H
#define SEP_BASE_BYTES_H

#include "base/util.h"

struct bytes {
	const uint8_t *at;	/* NULL once the reader has failed */
	size_t left;
};

static inline void bytes_fail(struct bytes *bytes)
{
	*bytes = (struct bytes){};
}

static inline struct bytes bytes_between(const uint8_t *start, const uint8_t *end)
{
	return start && start <= end ? (struct bytes){ start, (size_t)(end - start) } :
				       (struct bytes){};
}

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	if (!bytes.at || offset > bytes.left)
		return (struct bytes){};
	return (struct bytes){ bytes.at + offset, bytes.left - offset };
}

static inline struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
	struct bytes taken = { bytes->at, size };

	*bytes = bytes_from(*bytes, size);
	return bytes->at ? taken : (struct bytes){};
}

/* False, and @to is left alone, if there are too few. */
static inline bool bytes_copy(struct bytes *bytes, void *to, size_t size)
{
	struct bytes taken = bytes_take(bytes, size);

	return taken.at && memcpy(to, taken.at, size);
}

static inline uint64_t bytes_number(struct bytes *bytes, size_t size)
{
	struct bytes taken = bytes_take(bytes, size);
	uint64_t value = 0;

	while (taken.at && taken.left)
		value = value << 8 | taken.at[--taken.left];
	return value;
}

static inline uint64_t sign_extend(uint64_t value, unsigned int bits)
{
	return bits < 64 ? (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits)) : value;
}

static inline uint64_t bytes_signed(struct bytes *bytes, unsigned int size)
{
	return sign_extend(bytes_number(bytes, size), 8 * size);
}

static inline uint64_t bytes_peek(struct bytes bytes, uint64_t offset, size_t size)
{
	bytes = bytes_from(bytes, offset);
	return bytes_number(&bytes, size);
}

static inline uint64_t bytes_leb(struct bytes *bytes, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = bytes_number(bytes, 1);

		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return is_signed ? sign_extend(value, shift + 7) : value;
	}
	bytes_fail(bytes);
	return 0;
}

/* NULL unless a whole string is at @offset. */
static inline const char *bytes_text(struct bytes bytes, uint64_t offset)
{
	bytes = bytes_from(bytes, offset);
	return bytes.left && memchr(bytes.at, 0, bytes.left) ? (const char *)bytes.at : NULL;
}

/* Skips @prefix if it comes next. */
static inline bool bytes_accept(struct bytes *bytes, const char *prefix)
{
	size_t size = strlen(prefix);

	if (!bytes->left || bytes->left < size || memcmp(bytes->at, prefix, size) != 0)
		return false;
	bytes_take(bytes, size);
	return true;
}

#endif
