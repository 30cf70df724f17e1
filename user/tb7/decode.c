// SPDX-License-Identifier: GPL-2.0
#include "tb7/table.h"

/* Where one column's values go: cells that lie @stride apart. */
struct column {
	union tb7_cell *first;
	size_t stride, nr_rows;
};

static bool get_varint(struct tb7_span *span, uint64_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 64 && span->at < span->end; shift += 7) {
		uint8_t byte = *span->at++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool get_texts(struct tb7_span *span, const struct column *column)
{
	for (size_t row = 0; row < column->nr_rows; row++) {
		const uint8_t *nul = memchr(span->at, 0, (size_t)(span->end - span->at));

		if (!nul || nul - span->at > TB7_MAX_TEXT)
			return false;
		column->first[row * column->stride].text = (const char *)span->at;
		span->at = nul + 1;
	}
	return true;
}

static bool get_runs(struct tb7_span *span, const struct column *column)
{
	for (size_t row = 0; row < column->nr_rows;) {
		uint64_t value, length;

		if (!get_varint(span, &value) || !get_varint(span, &length) ||
		    length > column->nr_rows - row)
			return false;
		while (length--)
			column->first[row++ * column->stride].number = value;
	}
	return true;
}

static bool get_planes(struct tb7_decoder *decoder, struct tb7_span *span,
		       const struct column *column)
{
	uint32_t *unfinished = array_reserve(&decoder->unfinished, column->nr_rows);
	size_t count = column->nr_rows;

	for (size_t row = 0; row < count; row++)
		unfinished[row] = (uint32_t)(row * column->stride);
	for (unsigned int shift = 0; count; shift += 7) {
		size_t left = 0;

		if (shift >= 64 || count > (size_t)(span->end - span->at))
			return false;
		for (size_t i = 0; i < count; i++) {
			uint8_t byte = span->at[i];

			column->first[unfinished[i]].number |= (uint64_t)(byte & 0x7f) << shift;
			unfinished[left] = unfinished[i];
			left += byte >> 7;
		}
		span->at += count;
		count = left;
	}
	return true;
}

static void undo_delta(const struct column *column)
{
	uint64_t last = 0;

	for (size_t row = 0; row < column->nr_rows; row++) {
		union tb7_cell *cell = &column->first[row * column->stride];

		last += cell->number >> 1 ^ -(cell->number & 1);
		cell->number = last;
	}
}

static void undo_fresh(const struct column *column)
{
	uint64_t highest = 0;

	for (size_t row = 0; row < column->nr_rows; row++) {
		union tb7_cell *cell = &column->first[row * column->stride];
		uint64_t code = cell->number;

		cell->number = code < TB7_FRESH_STEPS ? highest + 1 + code : code - TB7_FRESH_STEPS;
		highest = cell->number > highest ? cell->number : highest;
	}
}

static bool get_column(struct tb7_decoder *decoder, struct tb7_span *span, uint64_t encoding,
		       const struct column *column)
{
	if (encoding == TB7_TEXT)
		return get_texts(span, column);
	if (encoding == TB7_RUNS)
		return get_runs(span, column);
	if (encoding > TB7_FRESH || !get_planes(decoder, span, column))
		return false;
	if (encoding == TB7_DELTA)
		undo_delta(column);
	else if (encoding == TB7_FRESH)
		undo_fresh(column);
	return true;
}

static union tb7_cell *blank_rows(struct tb7_decoder *decoder, const struct tb7_schema *schema,
				  size_t nr_rows)
{
	union tb7_cell *cells = array_reserve(&decoder->cells, nr_rows * schema->nr_columns);

	memset(cells, 0, nr_rows * schema->nr_columns * sizeof(*cells));
	for (unsigned int i = 0; i < schema->nr_columns; i++) {
		for (size_t row = 0; schema->encodings[i] == TB7_TEXT && row < nr_rows; row++)
			cells[row * schema->nr_columns + i].text = "";
	}
	return cells;
}

/* Returns what is wrong, or NULL. */
static const char *get_columns(struct tb7_decoder *decoder, const struct tb7_schema *schema,
			       size_t nr_rows)
{
	union tb7_cell *cells = blank_rows(decoder, schema, nr_rows);
	struct tb7_span *payload = &decoder->payload;
	uint64_t number, encoding, size;

	for (uint64_t last = 0; get_varint(payload, &number); last = number) {
		struct column column = { .stride = schema->nr_columns, .nr_rows = nr_rows };
		struct tb7_span span;

		if (!number)
			return NULL;
		if (number <= last)
			return "a table's columns are out of order";
		if (!get_varint(payload, &encoding) || !get_varint(payload, &size) ||
		    size > (size_t)(payload->end - payload->at))
			break;
		span = (struct tb7_span){ payload->at, payload->at + size };
		payload->at = span.end;
		if (number > schema->nr_columns)
			continue;
		if ((encoding == TB7_TEXT) != (schema->encodings[number - 1] == TB7_TEXT))
			return "a column is of the wrong type";
		column.first = cells + number - 1;
		if (!get_column(decoder, &span, encoding, &column) || span.at != span.end)
			return "a column is malformed, or has a text past the limit of 65535 bytes";
	}
	return "a table runs past the end of its chunk";
}

int tb7_decode(struct tb7_decoder *decoder, struct tb7_table *table)
{
	static const struct tb7_schema unknown;

	while (decoder->payload.at < decoder->payload.end) {
		uint64_t kind = 0, nr_rows = 0;

		if (!get_varint(&decoder->payload, &kind) ||
		    !get_varint(&decoder->payload, &nr_rows))
			decoder->fault = "a table runs past the end of its chunk";
		else if (kind <= decoder->last_kind)
			decoder->fault = "a chunk's tables are out of order";
		else if (!nr_rows || nr_rows > TB7_MAX_ROWS)
			decoder->fault = "a table is empty, or past the limit of 65536 rows";
		else if (kind < TB7_NR_TABLES)
			decoder->fault = get_columns(decoder, &tb7_schemas[kind], nr_rows);
		else
			decoder->fault = get_columns(decoder, &unknown, 0);
		if (decoder->fault)
			return -1;
		decoder->last_kind = kind;
		if (kind < TB7_NR_TABLES) {
			*table = (struct tb7_table){ kind, nr_rows, decoder->cells.items };
			return 1;
		}
	}
	return 0;
}

void tb7_decoder_free(struct tb7_decoder *decoder)
{
	free(decoder->cells.items);
	free(decoder->unfinished.items);
}
