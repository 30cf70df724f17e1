// SPDX-License-Identifier: GPL-2.0
#include "runtime/cpython/lines.h"

#define NO_LINE_DELTA	(-128)

/* The forms of an entry from 3.11. Those before the first stay on the line. */
enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM, NO_LOCATION };

struct decoder {
	struct cpython_lines lines;
	uint32_t end, line;
};

/*
 * The compiler makes some instructions that have no line, such as the jump at the end of a loop's
 * body. Their time goes to the line before them.
 */
static void add_range(struct decoder *decoder, uint32_t size)
{
	struct cpython_lines *lines = &decoder->lines;

	if (!size)
		return;
	decoder->end += size;
	if (!lines->count || lines->items[lines->count - 1].line != decoder->line)
		array_push(lines)->line = decoder->line;
	lines->items[lines->count - 1].end = decoder->end;
}

/* Pairs of a size and of the step to the next line. The last line has all the rest. */
static void decode_lnotab(struct decoder *decoder, struct bytes table)
{
	while (table.left >= 2) {
		add_range(decoder, (uint32_t)bytes_number(&table, 1));
		decoder->line += (uint32_t)bytes_signed(&table, 1);
	}
	add_range(decoder, INT32_MAX - decoder->end);
}

/* Pairs of a size and of the step to its line. */
static void decode_linetable(struct decoder *decoder, struct bytes table)
{
	while (table.left >= 2) {
		uint32_t size = (uint32_t)bytes_number(&table, 1);
		int32_t delta = (int32_t)bytes_signed(&table, 1);

		if (delta != NO_LINE_DELTA)
			decoder->line += (uint32_t)delta;
		add_range(decoder, size);
	}
}

/* Six bits in each byte, from the lowest. The sign is the lowest of all. */
static uint32_t signed_varint(struct bytes *table)
{
	uint32_t value = 0, byte = 64;

	for (unsigned int shift = 0; shift < 32 && byte & 64; shift += 6) {
		byte = (uint32_t)bytes_number(table, 1);
		value |= (byte & 63) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit. It holds the form, and the length less one. */
static void decode_locations(struct decoder *decoder, struct bytes table)
{
	while (table.left) {
		uint32_t head = (uint32_t)bytes_number(&table, 1), form = head >> 3 & 15;

		if (!(head & 128))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			decoder->line += signed_varint(&table);
		else if (form > SAME_LINE && form < NO_COLUMNS)
			decoder->line += form - SAME_LINE;
		add_range(decoder, 2 * (head % 8 + 1));
	}
}

struct cpython_lines cpython_lines_decode(struct bytes table, unsigned int minor,
					  uint32_t first_line)
{
	struct decoder decoder = { .line = first_line };

	if (minor == 9)
		decode_lnotab(&decoder, table);
	else if (minor == 10)
		decode_linetable(&decoder, table);
	else
		decode_locations(&decoder, table);
	return decoder.lines;
}

uint32_t cpython_lines_find(const struct cpython_lines *lines, uint32_t position)
{
	size_t index = partition_point(i, lines->count, lines->items[i].end <= position);

	return index < lines->count ? lines->items[index].line : 0;
}
