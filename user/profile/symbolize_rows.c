// SPDX-License-Identifier: GPL-2.0
#include "profile/namerows.h"

static void add(struct name_rows *rows, enum tb7_table_kind kind, const void *row)
{
	if (rows->writer)
		tb7_add(rows->writer, kind, row);
	else
		profile_add(rows->profile, kind, row);
}

static int compare_starts(const void *left, const void *right)
{
	const struct tb7_location *a = left, *b = right;

	return compare_u64(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

void name_rows_init(struct name_rows *rows, struct profile *profile, struct tb7_writer *writer)
{
	*rows = (struct name_rows){ .profile = profile, .writer = writer };
	for (size_t i = 0; i < profile->symbols.count; i++)
		*array_push(&rows->old_starts) = (struct tb7_location){
			profile->symbols.items[i].module, profile->symbols.items[i].start };
	array_sort(rows->old_starts.items, rows->old_starts.count, sizeof(struct tb7_location),
		   compare_starts);
}

void name_rows_begin(struct name_rows *rows, uint32_t module)
{
	rows->row.module = module;
}

/* The start of the older row that a reader would take for @offset, or 0. */
static uint64_t old_start(const struct name_rows *rows, uint64_t offset)
{
	const struct tb7_location key = { rows->row.module, offset }, *old = rows->old_starts.items;
	size_t low = 0, high = rows->old_starts.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_starts(&old[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && old[low - 1].module == key.module ? old[low - 1].offset : 0;
}

static void begin_symbol(struct name_rows *rows, const struct symbol *symbol)
{
	rows->name = xstrdup(symbol->name);
	rows->owner = xstrdup(symbol->owner);
	rows->origin = xstrdup(symbol->origin ?: "");
	rows->others = xstrdup(symbol->others ?: "");
	rows->row.flags = (symbol->has_namesakes ? TB7_SYMBOL_NAMESAKES : 0) |
			  (symbol->is_copy ? TB7_SYMBOL_COPY : 0);
	rows->row.nr_others = symbol->nr_others;
}

static void end_symbol(struct name_rows *rows)
{
	if (!rows->name)
		return;
	rows->row.name = rows->name;
	rows->row.owner = rows->owner;
	rows->row.origin = rows->origin;
	rows->row.others = rows->others;
	add(rows, TB7_SYMBOLS, &rows->row);
	free(rows->name);
	free(rows->owner);
	free(rows->origin);
	free(rows->others);
	rows->name = NULL;
}

void name_rows_replace(struct name_rows *rows, uint32_t module, const struct symbol *symbol)
{
	rows->row = (struct tb7_symbol){ module, symbol->start, .size = symbol->size };
	begin_symbol(rows, symbol);
	end_symbol(rows);
}

/*
 * A reader takes the last row that starts at or below an offset. So rows must
 * not nest, and an older row inside a function needs a new one in its place.
 */
void name_rows_symbol(struct name_rows *rows, uint64_t offset, const struct symbol *symbol)
{
	uint64_t floor = old_start(rows, offset);

	if (!rows->name || symbol->start != rows->symbol_start || floor > rows->row.start ||
	    strcmp(symbol->name, rows->name) != 0) {
		bool resumed = rows->name && symbol->start <= rows->last_offset;

		end_symbol(rows);
		rows->row.start = resumed ? offset : floor > symbol->start ? floor : symbol->start;
		rows->symbol_start = symbol->start;
		begin_symbol(rows, symbol);
	}
	rows->row.size = symbol->start + symbol->size - rows->row.start;
	rows->last_offset = offset;
}

static uint32_t text_row(struct name_rows *rows, const char *text)
{
	struct tb7_text row = { text };
	uint32_t number;

	if (!text[0])
		return 0;
	number = numbering_get_text(&rows->texts, text);
	if (number == rows->text_rows.count && rows->writer) {
		*array_push(&rows->text_rows) = tb7_add(rows->writer, TB7_TEXTS, &row);
	} else if (number == rows->text_rows.count) {
		*array_push(&rows->text_rows) = (uint32_t)rows->profile->source_texts.count;
		profile_add(rows->profile, TB7_TEXTS, &row);
	}
	return rows->text_rows.items[number];
}

void name_rows_lines(struct name_rows *rows, uint32_t location, const struct source_line *lines,
		     size_t count)
{
	for (size_t depth = 0; depth < count; depth++) {
		struct tb7_line row = { location, depth, text_row(rows, lines[depth].file),
					.line = lines[depth].number };

		row.function = text_row(rows, lines[depth].function);
		row.origin = text_row(rows, lines[depth].origin ?: "");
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
	numbering_free(&rows->texts);
	free(rows->text_rows.items);
	free(rows->old_starts.items);
}
