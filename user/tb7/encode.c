// SPDX-License-Identifier: GPL-2.0
#include "tb7/table.h"

#define VARINT_MAX 10

/* The cells of one column, which lie @stride apart. */
struct column {
	const union tb7_cell *first;
	size_t stride, nr_rows;
	enum tb7_encoding encoding;
};

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static void append_varint(struct tb7_encoder *encoder, uint64_t value)
{
	uint8_t *out = array_reserve(&encoder->payload, VARINT_MAX);

	encoder->payload.count += (size_t)(put_varint(out, value) - out);
}

static bool is_blank(const struct column *column)
{
	const union tb7_cell *cells = column->first;
	size_t stride = column->stride, end = column->nr_rows * stride, at = 0;

	if (column->encoding == TB7_TEXT) {
		while (at < end && !cells[at].text[0])
			at += stride;
	} else {
		while (at < end && !cells[at].number)
			at += stride;
	}
	return at == end;
}

static void put_texts(struct tb7_encoder *encoder, const struct column *column)
{
	for (size_t row = 0; row < column->nr_rows; row++) {
		const char *text = column->first[row * column->stride].text;
		size_t size = strlen(text) + 1;

		memcpy(array_reserve(&encoder->column, size), text, size);
		encoder->column.count += size;
	}
}

static void put_runs(struct tb7_encoder *encoder, const struct column *column)
{
	uint8_t *out = array_reserve(&encoder->column, column->nr_rows * (VARINT_MAX + 1));
	const union tb7_cell *cells = column->first;
	size_t stride = column->stride, end = column->nr_rows * stride;

	for (size_t at = 0; at < end;) {
		size_t start = at;
		uint64_t value = cells[at].number;

		do
			at += stride;
		while (at < end && cells[at].number == value);
		out = put_varint(put_varint(out, value), (at - start) / stride);
	}
	encoder->column.count = (size_t)(out - encoder->column.items);
}

static void make_codes(uint64_t *codes, const struct column *column)
{
	const union tb7_cell *cells = column->first;
	size_t stride = column->stride, nr_rows = column->nr_rows;
	uint64_t last = 0;

	if (column->encoding == TB7_DELTA) {
		for (size_t row = 0; row < nr_rows; row++) {
			uint64_t value = cells[row * stride].number, delta = value - last;

			codes[row] = delta << 1 ^ -(delta >> 63);
			last = value;
		}
	} else if (column->encoding == TB7_FRESH) {
		for (size_t row = 0; row < nr_rows; row++) {
			uint64_t value = cells[row * stride].number, step = value - last - 1;

			codes[row] = step < TB7_FRESH_STEPS ? step : value + TB7_FRESH_STEPS;
			last = value > last ? value : last;
		}
	} else {
		for (size_t row = 0; row < nr_rows; row++)
			codes[row] = cells[row * stride].number;
	}
}

/* Returns the number of planes, with the offset at which each ends in @ends. */
static unsigned int put_planes(struct tb7_encoder *encoder, const struct column *column,
			       size_t ends[VARINT_MAX])
{
	uint8_t *out = array_reserve(&encoder->column, column->nr_rows * VARINT_MAX);
	uint64_t *codes = array_reserve(&encoder->codes, column->nr_rows);
	unsigned int nr_planes = 0;

	make_codes(codes, column);
	for (size_t count = column->nr_rows, left; count; count = left) {
		left = 0;
		for (size_t i = 0; i < count; i++) {
			uint64_t code = codes[i];

			if (code > 0x7f) {
				codes[left++] = code >> 7;
				code |= 0x80;
			}
			out[i] = (uint8_t)code;
		}
		out += count;
		encoder->column.count += count;
		ends[nr_planes++] = encoder->column.count;
	}
	return nr_planes;
}

static void append_column(struct tb7_encoder *encoder, const struct column *column)
{
	size_t ends[VARINT_MAX], size;
	unsigned int nr_planes = 0;

	encoder->column.count = 0;
	if (column->encoding == TB7_TEXT)
		put_texts(encoder, column);
	else if (column->encoding == TB7_RUNS)
		put_runs(encoder, column);
	else
		nr_planes = put_planes(encoder, column, ends);
	size = encoder->column.count;
	if (!nr_planes)
		ends[nr_planes++] = size;

	append_varint(encoder, column->encoding);
	append_varint(encoder, size);
	for (unsigned int i = 0; i < nr_planes; i++)
		*array_push(&encoder->breaks) = encoder->payload.count + ends[i];
	memcpy(array_reserve(&encoder->payload, size), encoder->column.items, size);
	encoder->payload.count += size;
}

void tb7_encode(struct tb7_encoder *encoder, const struct tb7_table *table)
{
	const struct tb7_schema *schema = &tb7_schemas[table->kind];

	append_varint(encoder, table->kind);
	append_varint(encoder, table->nr_rows);
	for (unsigned int i = 0; i < schema->nr_columns; i++) {
		struct column column = {
			.first = (const union tb7_cell *)table->rows + i,
			.stride = schema->nr_columns,
			.nr_rows = table->nr_rows,
			.encoding = schema->encodings[i],
		};

		if (is_blank(&column))
			continue;
		append_varint(encoder, i + 1);
		append_column(encoder, &column);
	}
	append_varint(encoder, 0);
}

void tb7_encoder_free(struct tb7_encoder *encoder)
{
	free(encoder->payload.items);
	free(encoder->breaks.items);
	free(encoder->column.items);
	free(encoder->codes.items);
}
