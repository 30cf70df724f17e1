// SPDX-License-Identifier: GPL-2.0
#include "profile/namerows.h"

static void add(struct name_rows *rows, enum tb7_table_kind kind, const void *row)
{
	if (rows->writer)
		tb7_add(rows->writer, kind, row);
	else
		profile_add(rows->profile, kind, row);
}

void name_rows_begin(struct name_rows *rows, uint32_t module)
{
	const struct profile *profile = rows->profile;

	rows->row.module = module;
	rows->old_starts.count = 0;
	for (size_t i = 0; i < rows->nr_old_symbols; i++) {
		if (profile->symbols.items[i].module == module)
			*array_push(&rows->old_starts) = profile->symbols.items[i].start;
	}
	rows->old_starts.count = addresses_sort(rows->old_starts.items, rows->old_starts.count);
}

static void end_symbol(struct name_rows *rows)
{
	if (!rows->name)
		return;
	rows->row.name = rows->name;
	rows->row.owner = rows->owner;
	add(rows, TB7_SYMBOLS, &rows->row);
	free(rows->name);
	free(rows->owner);
	rows->name = NULL;
}

/*
 * A reader takes the last row that starts at or below an offset. So rows must
 * not nest, and an older row inside a function needs a new one in its place.
 */
void name_rows_symbol(struct name_rows *rows, uint64_t offset, const struct symbol *symbol)
{
	size_t older = address_rank(rows->old_starts.items, rows->old_starts.count, offset + 1);
	uint64_t floor = older ? rows->old_starts.items[older - 1] : 0;

	if (!rows->name || symbol->start != rows->symbol_start || floor > rows->row.start ||
	    strcmp(symbol->name, rows->name) != 0) {
		bool resumed = rows->name && symbol->start <= rows->last_offset;

		end_symbol(rows);
		rows->row.start = resumed ? offset : floor > symbol->start ? floor : symbol->start;
		rows->symbol_start = symbol->start;
		rows->name = xstrdup(symbol->name);
		rows->owner = xstrdup(symbol->owner);
	}
	rows->row.size = symbol->start + symbol->size - rows->row.start;
	rows->last_offset = offset;
}

static uint32_t text_row(struct name_rows *rows, const char *text)
{
	struct tb7_text row = { text };
	uint32_t *number;

	if (!text[0])
		return 0;
	number = textset_number(&rows->texts, text);
	if (!*number && rows->writer)
		*number = tb7_add(rows->writer, TB7_TEXTS, &row);
	else if (!*number && profile_add(rows->profile, TB7_TEXTS, &row))
		*number = (uint32_t)rows->profile->source_texts.count - 1;
	return *number;
}

void name_rows_lines(struct name_rows *rows, uint32_t location, const struct source_line *lines,
		     size_t count)
{
	for (size_t depth = 0; depth < count; depth++) {
		struct tb7_line row = { location, depth, text_row(rows, lines[depth].file),
					.line = lines[depth].number };

		row.function = text_row(rows, lines[depth].function);
		add(rows, TB7_LINES, &row);
	}
}

void name_rows_end(struct name_rows *rows, enum tb7_naming_result result)
{
	end_symbol(rows);
	add(rows, TB7_NAMINGS, &(struct tb7_naming){ rows->row.module, result });
}

void name_rows_free(struct name_rows *rows)
{
	textset_free(&rows->texts);
	free(rows->old_starts.items);
}
