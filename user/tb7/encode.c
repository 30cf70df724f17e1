// SPDX-License-Identifier: GPL-2.0
#include "tb7/table.h"

#define VARINT_MAX 10

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static void put_runs(struct tb7_encoder *encoder, const uint64_t *values, size_t count)
{
	uint8_t *out = array_reserve(&encoder->column, count * (VARINT_MAX + 1));

	for (const uint64_t *end = values + count; values < end;) {
		const uint64_t *first = values;

#pragma GCC unroll 8
		for (values++; values < end; values++)
			if (*values != *first)
				break;
		out = put_varint(put_varint(out, *first), (uint64_t)(values - first));
	}
	encoder->column.count = (size_t)(out - encoder->column.items);
}

static __always_inline uint64_t make_code(uint64_t value, uint64_t *last,
					  enum tb7_encoding encoding)
{
	uint64_t delta = value - *last;

	if (encoding == TB7_DELTA) {
		*last = value;
		return delta << 1 ^ -(delta >> 63);
	}
	if (encoding == TB7_FRESH) {
		*last = value > *last ? value : *last;
		return delta - 1 < TB7_FRESH_STEPS ? delta - 1 : value + TB7_FRESH_STEPS;
	}
	return value;
}

static __always_inline size_t put_plane_as(uint8_t *out, uint64_t *values, size_t count,
					   enum tb7_encoding encoding)
{
	uint64_t *rest = values, last = 0;

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++) {
		uint64_t code = make_code(values[i], &last, encoding);

		if (code > 0x7f) {
			*rest++ = code >> 7;
			code |= 0x80;
		}
		out[i] = (uint8_t)code;
	}
	return (size_t)(rest - values);
}

/*
 * Encodes @values as varints, and writes the first byte of each: the first plane. The rest of the
 * longer ones stays in @values, and their number is returned. Each encoding gets its own loop.
 */
static size_t put_plane(uint8_t *out, uint64_t *values, size_t count, enum tb7_encoding encoding)
{
	if (encoding == TB7_DELTA)
		return put_plane_as(out, values, count, TB7_DELTA);
	if (encoding == TB7_FRESH)
		return put_plane_as(out, values, count, TB7_FRESH);
	return put_plane_as(out, values, count, TB7_PLAIN);
}

/* Returns the number of planes, with the offset at which each ends in @ends. */
static unsigned int put_planes(struct tb7_encoder *encoder, enum tb7_encoding encoding,
			       uint64_t *values, size_t count, size_t ends[VARINT_MAX])
{
	uint8_t *out = array_reserve(&encoder->column, count * VARINT_MAX);
	unsigned int nr_planes = 0;

	for (size_t size = 0; count; nr_planes++) {
		ends[nr_planes] = size + count;
		count = put_plane(out + size, values, count, nr_planes ? TB7_PLAIN : encoding);
		size = ends[nr_planes];
		encoder->column.count = size;
	}
	return nr_planes;
}

/* Moves encoder->column to the payload. A new zstd block may begin at each of @ends. */
static void append_column(struct tb7_encoder *encoder, unsigned int index,
			  enum tb7_encoding encoding, const size_t *ends, unsigned int nr_ends)
{
	size_t size = encoder->column.count;

	buffer_put_varint(&encoder->payload, index + 1);
	buffer_put_varint(&encoder->payload, encoding);
	buffer_put_varint(&encoder->payload, size);
	for (unsigned int i = 0; i < nr_ends; i++)
		*array_push(&encoder->breaks) = encoder->payload.count + ends[i];
	buffer_put(&encoder->payload, encoder->column.items, size);
	encoder->column.count = 0;
}

/* Overwrites @values. */
static void append_numbers(struct tb7_encoder *encoder, unsigned int index,
			   enum tb7_encoding encoding, uint64_t *values, size_t count)
{
	size_t ends[VARINT_MAX];

	if (encoding == TB7_RUNS) {
		put_runs(encoder, values, count);
		append_column(encoder, index, encoding, &encoder->column.count, 1);
		return;
	}
	append_column(encoder, index, encoding, ends,
		      put_planes(encoder, encoding, values, count, ends));
}

static void encode_numbers(struct tb7_encoder *encoder, const struct tb7_table *table,
			   unsigned int index)
{
	const struct tb7_schema *schema = &tb7_schemas[table->kind];
	uint64_t *values = array_reserve(&encoder->values, table->nr_rows), any = 0;
	const union tb7_cell *cells = table->rows;

	for (size_t row = 0; row < table->nr_rows; row++) {
		values[row] = cells[row * schema->nr_columns + index].number;
		any |= values[row];
	}
	if (any)
		append_numbers(encoder, index, schema->encodings[index], values, table->nr_rows);
}

static void encode_texts(struct tb7_encoder *encoder, const struct tb7_table *table,
			 unsigned int index)
{
	const union tb7_cell *cells = table->rows;

	for (size_t row = 0; row < table->nr_rows; row++) {
		const char *text = cells[row * tb7_schemas[table->kind].nr_columns + index].text;

		buffer_put(&encoder->column, text, strlen(text) + 1);
	}
	if (encoder->column.count > table->nr_rows)
		append_column(encoder, index, TB7_TEXT, &encoder->column.count, 1);
	encoder->column.count = 0;
}

void tb7_encode(struct tb7_encoder *encoder, const struct tb7_table *table)
{
	const struct tb7_schema *schema = &tb7_schemas[table->kind];

	buffer_put_varint(&encoder->payload, table->kind);
	buffer_put_varint(&encoder->payload, table->nr_rows);
	for (unsigned int i = 0; i < schema->nr_columns; i++) {
		if (schema->encodings[i] == TB7_TEXT)
			encode_texts(encoder, table, i);
		else
			encode_numbers(encoder, table, i);
	}
	buffer_put_varint(&encoder->payload, 0);
}

void tb7_encode_samples(struct tb7_encoder *encoder, uint64_t *const columns[TB7_SAMPLE_COLUMNS],
			size_t count)
{
	const struct tb7_schema *schema = &tb7_schemas[TB7_SAMPLES];

	buffer_put_varint(&encoder->payload, TB7_SAMPLES);
	buffer_put_varint(&encoder->payload, count);
	for (unsigned int i = 0; i < TB7_SAMPLE_COLUMNS; i++) {
		if (columns[i])
			append_numbers(encoder, i, schema->encodings[i], columns[i], count);
	}
	buffer_put_varint(&encoder->payload, 0);
}

void tb7_encoder_free(struct tb7_encoder *encoder)
{
	free(encoder->payload.items);
	free(encoder->breaks.items);
	free(encoder->column.items);
	free(encoder->values.items);
}
