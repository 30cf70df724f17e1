// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/heap.h"

#include <sys/param.h>

#define MOST_BYTES	(4U << 20)
#define MOST_SOURCE	(64U << 20)	/* characters */
#define MOST_LINES	(4U << 20)
#define MOST_STEPS	4096		/* through the parts of one string */
#define CHUNK		16384		/* characters */

/* In a string's type. */
#define FIRST_NONSTRING	0x80
#define SHAPE_MASK	0x07
#define ONE_BYTE	0x08
#define UNCACHED	0x10

enum shape { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };

#define STRING_LENGTH	12
#define STRING_FIRST	16	/* its characters, or the string that it begins with */
#define STRING_SECOND	24	/* the rest, a slice's offset, or external characters */

uint64_t v8_follow(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t value = object ? v8_word(heap, object, offset) : 0;

	if (object)
		*array_push(&heap->trail) = (struct v8_step){ object - 1 + offset, value };
	return v8_referent(value);
}

uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint32_t index)
{
	return array && index < v8_smi(heap, array, SEP_V8_LENGTH) ?
	       v8_follow(heap, array, V8_ELEMENT(index)) : 0;
}

bool v8_is_unmoved(struct v8_heap *heap, size_t mark)
{
	bool is_same = true;

	memory_forget(heap->memory);
	while (heap->trail.count > mark) {
		const struct v8_step *step = &heap->trail.items[--heap->trail.count];

		is_same = is_same && memory_word(heap->memory, step->address) == step->value;
	}
	return is_same && !heap->memory->failed;
}

uint16_t v8_type(struct v8_heap *heap, uint64_t object)
{
	uint64_t map = object ? v8_word(heap, object, 0) : 0;

	/* An object that is being moved points to its new place. */
	if (map && !(map & 1))
		map = memory_word(heap->memory, map);
	return v8_referent(map) ? (uint16_t)v8_int(heap, map, SEP_V8_MAP_TYPE) : V8_NO_TYPE;
}

struct bytes v8_bytes(struct v8_heap *heap, uint64_t array, size_t header)
{
	size_t size = array ? v8_smi(heap, array, SEP_V8_LENGTH) : SIZE_MAX;
	uint8_t *copy = NULL;

	memory_forget(heap->memory);
	if (size <= MOST_BYTES)
		copy = memory_copy(heap->memory, array - 1 + header, size);
	return (struct bytes){ copy, copy ? size : 0 };
}

struct string_reader {
	struct v8_heap *heap;
	uint64_t string;
	uint32_t at, length;
	unsigned int steps;
	size_t count;		/* of the characters that were read last */
	uint16_t characters[CHUNK];
};

static bool take_characters(struct string_reader *reader, uint64_t start, uint64_t at,
			    bool is_narrow)
{
	uint8_t narrow[CHUNK];

	reader->at += (uint32_t)reader->count;
	/* A cached line may be older than the pointer that has led here. */
	memory_forget(reader->heap->memory);
	if (!is_narrow)
		return memory_read(reader->heap->memory, start + 2 * at, reader->characters,
				   2 * reader->count);
	if (!memory_read(reader->heap->memory, start + at, narrow, reader->count))
		return false;
	for (size_t i = 0; i < reader->count; i++)
		reader->characters[i] = narrow[i];
	return true;
}

/* Reads some more characters, from the part of the string that has the next. */
static bool read_more(struct string_reader *reader)
{
	struct v8_heap *heap = reader->heap;
	uint64_t string = reader->string, at = reader->at;

	reader->count = MIN(reader->length - at, CHUNK);
	do {
		/* One that is being moved can point to a string of another shape. */
		uint64_t map = v8_follow(heap, string, 0);
		uint16_t type = map ? (uint16_t)v8_int(heap, map, SEP_V8_MAP_TYPE) : V8_NO_TYPE;
		uint32_t length = type < FIRST_NONSTRING ? v8_int(heap, string, STRING_LENGTH) : 0;
		uint64_t first;

		heap->memory->failed |= !map;
		if (at >= length)
			return false;
		reader->count = MIN(reader->count, length - at);
		if ((type & SHAPE_MASK) == SEQUENTIAL)
			return take_characters(reader, string - 1 + STRING_FIRST, at,
					       type & ONE_BYTE);
		if ((type & SHAPE_MASK) == EXTERNAL)
			return !(type & UNCACHED) &&
			       take_characters(reader, v8_word(heap, string, STRING_SECOND), at,
					       type & ONE_BYTE);
		first = v8_follow(heap, string, STRING_FIRST);
		length = first ? v8_int(heap, first, STRING_LENGTH) : 0;
		if ((type & SHAPE_MASK) == SLICED) {
			at += v8_smi(heap, string, STRING_SECOND);
		} else if ((type & SHAPE_MASK) == CONS && at >= length) {
			at -= length;
			first = v8_follow(heap, string, STRING_SECOND);
		}
		string = first;
	} while (++reader->steps < MOST_STEPS);
	return false;
}

static struct string_reader *begin_string(struct v8_heap *heap, uint64_t string)
{
	struct string_reader *reader = xmalloc(sizeof(*reader));

	reader->heap = heap;
	reader->string = string;
	reader->at = 0;
	reader->steps = 0;
	reader->length = v8_type(heap, string) < FIRST_NONSTRING ?
			 v8_int(heap, string, STRING_LENGTH) : 0;
	return reader;
}

static char *put_utf8(char *to, uint32_t code)
{
	unsigned int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*to++ = (char)(more ? 0xff80 >> more | code >> 6 * more : code);
	while (more--)
		*to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	return to;
}

static char *from_utf16(const uint16_t *units, size_t count)
{
	char text[SCRIPT_MAX_TEXT], *to = text;

	for (size_t i = 0; i < count && to + 4 < text + sizeof(text); i++) {
		uint32_t code = units[i];

		if (code >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
			code = 0x10000 + ((code & 0x3ff) << 10) + (units[++i] & 0x3ff);
		to = put_utf8(to, !code || code >> 11 == 0x1b ? 0xfffd : code);
	}
	*to = '\0';
	return xstrdup(text);
}

char *v8_text(struct v8_heap *heap, uint64_t string)
{
	struct string_reader __autofree *reader = begin_string(heap, string);
	uint16_t units[SCRIPT_MAX_TEXT];

	reader->length = MIN(reader->length, ARRAY_SIZE(units));
	while (reader->at < reader->length) {
		uint16_t *to = units + reader->at;

		if (!read_more(reader))
			return NULL;
		memcpy(to, reader->characters, reader->count * sizeof(*units));
	}
	return from_utf16(units, reader->length);
}

/* Lines end as they do in the language, and so in its stack traces. */
bool v8_find_lines(struct v8_heap *heap, uint64_t string, struct v8_lines *lines)
{
	struct string_reader __autofree *reader = begin_string(heap, string);
	uint32_t after_return = 0;

	if (!reader->length || reader->length > MOST_SOURCE)
		return false;
	/* A bundle can be larger than what a reading may take. It is read only once. */
	heap->memory->budget += 2 * (size_t)reader->length;
	while (reader->at < reader->length) {
		uint32_t next = reader->at + 1;

		if (lines->count > MOST_LINES || !read_more(reader))
			return false;
		for (size_t i = 0; i < reader->count; i++, next++) {
			uint16_t unit = reader->characters[i];

			if (unit == '\n' && after_return == next)
				lines->items[lines->count - 1] = next;
			else if (unit == '\n' || unit == '\r' || (unit | 1) == 0x2029)
				*array_push(lines) = next;
			if (unit == '\r')
				after_return = next + 1;
		}
	}
	return true;
}
