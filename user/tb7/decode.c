// SPDX-License-Identifier: GPL-2.0
#include "tb7/table.h"

/* Where one column's values go: cells that lie @stride apart. */
struct column {
	union tb7_cell *first;
	size_t stride, nr_rows;
};

static bool get_texts(struct bytes *span, const struct column *column)
{
	for (size_t row = 0; row < column->nr_rows; row++) {
		const char *text = bytes_text(*span, 0);

		if (!text || bytes_take(span, strlen(text) + 1).left > TB7_MAX_TEXT + 1)
			return false;
		column->first[row * column->stride].text = text;
	}
	return true;
}

static bool get_runs(struct bytes *span, const struct column *column)
{
	/* Cells may alias anything, so copies keep these in registers. */
	const struct column to = *column;
	struct bytes in = *span;

	for (size_t row = 0; row < to.nr_rows;) {
		uint64_t value = bytes_leb(&in, false), length = bytes_leb(&in, false);

		if (!in.at || length > to.nr_rows - row)
			return false;
		while (length--)
			to.first[row++ * to.stride].number = value;
	}
	*span = in;
	return true;
}

static bool get_planes(struct tb7_decoder *decoder, struct bytes *span,
		       const struct column *column)
{
	uint32_t *unfinished = array_reserve(&decoder->unfinished, column->nr_rows);
	union tb7_cell *cells = column->first;
	size_t count = column->nr_rows;

	for (size_t row = 0; row < count; row++)
		unfinished[row] = (uint32_t)(row * column->stride);
	for (unsigned int shift = 0; count; shift += 7) {
		const uint8_t *plane = bytes_take(span, count).at;
		size_t left = 0;

		if (shift >= 64 || !plane)
			return false;
		for (size_t i = 0; i < count; i++) {
			uint8_t byte = plane[i];

			cells[unfinished[i]].number |= (uint64_t)(byte & 0x7f) << shift;
			unfinished[left] = unfinished[i];
			left += byte >> 7;
		}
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

static bool get_column(struct tb7_decoder *decoder, struct bytes *span, uint64_t encoding,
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
	struct bytes *payload = &decoder->payload;
	uint64_t number, encoding;

	for (uint64_t last = 0;; last = number) {
		struct column column = { .stride = schema->nr_columns, .nr_rows = nr_rows };
		struct bytes span;

		number = bytes_leb(payload, false);
		if (!payload->at)
			break;
		if (!number)
			return NULL;
		if (number <= last)
			return "a table's columns are out of order";
		encoding = bytes_leb(payload, false);
		span = bytes_take(payload, payload->at ? bytes_leb(payload, false) : 0);
		if (!span.at)
			break;
		if (number > schema->nr_columns)
			continue;
		if ((encoding == TB7_TEXT) != (schema->encodings[number - 1] == TB7_TEXT))
			return "a column is of the wrong type";
		column.first = cells + number - 1;
		if (!get_column(decoder, &span, encoding, &column) || span.left)
			return "a column is malformed, or has a text past the limit of 65535 bytes";
	}
	return "a table runs past the end of its chunk";
}

int tb7_decode(struct tb7_decoder *decoder, struct tb7_table *table)
{
	static const struct tb7_schema unknown;

	while (decoder->payload.left) {
		uint64_t kind = bytes_leb(&decoder->payload, false);
		uint64_t nr_rows = bytes_leb(&decoder->payload, false);

		if (!decoder->payload.at)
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
