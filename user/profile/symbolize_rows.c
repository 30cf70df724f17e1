// SPDX-License-Identifier: GPL-2.0
#include "profile/symbolize_rows.h"

/* Returns the row's number. */
static uint32_t add(struct symbol_rows *rows, enum tb7_table_kind kind, const void *row)
{
	if (rows->writer)
		return tb7_add(rows->writer, kind, row);
	profile_add(rows->profile, kind, row);
	return rows->profile->nr_rows[kind];
}

static int compare_starts(const void *left, const void *right)
{
	const struct tb7_location *a = left, *b = right;

	return compare_u64(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

void symbol_rows_init(struct symbol_rows *rows, struct profile *profile, struct tb7_writer *writer)
{
	*rows = (struct symbol_rows){ .profile = profile, .writer = writer };
	array_for_each(symbol, &profile->symbols)
		*array_push(&rows->old_starts) = (struct tb7_location){
			symbol->module, symbol->start };
	array_sort(rows->old_starts.items, rows->old_starts.count, sizeof(struct tb7_location),
		   compare_starts);
}

/* The start of the existing row of symbols that a reader would choose for @offset, or 0. */
static uint64_t old_start(const struct symbol_rows *rows, uint64_t offset)
{
	const struct tb7_location key = { rows->row.module, offset }, *old = rows->old_starts.items;
	size_t after = partition_point(i, rows->old_starts.count,
				       compare_starts(&old[i], &key) <= 0);

	return after && old[after - 1].module == key.module ? old[after - 1].offset : 0;
}

static void begin_symbol(struct symbol_rows *rows, const struct symbol *symbol)
{
	rows->row.name = xstrdup(symbol->name);
	rows->row.owner = xstrdup(symbol->owner);
	rows->row.origin = xstrdup(symbol->origin ?: "");
	rows->row.others = xstrdup(symbol->others ?: "");
	rows->row.flags = (symbol->is_ambiguous ? TB7_SYMBOL_AMBIGUOUS : 0) |
			  (symbol->is_copy ? TB7_SYMBOL_COPY : 0);
	rows->row.nr_others = symbol->nr_others;
}

static void end_symbol(struct symbol_rows *rows)
{
	if (!rows->row.name)
		return;
	add(rows, TB7_SYMBOLS, &rows->row);
	free((char *)rows->row.name);
	free((char *)rows->row.owner);
	free((char *)rows->row.origin);
	free((char *)rows->row.others);
	rows->row.name = NULL;
}

void symbol_rows_replace(struct symbol_rows *rows, uint32_t module, const struct symbol *symbol)
{
	rows->row = (struct tb7_symbol){ module, symbol->start, .size = symbol->size };
	begin_symbol(rows, symbol);
	end_symbol(rows);
}

/*
 * A reader chooses the last row that starts at or below an offset. So rows must not nest, and an
 * existing row that starts inside a function must be overridden by a new one.
 */
void symbol_rows_symbol(struct symbol_rows *rows, uint64_t offset, const struct symbol *symbol)
{
	uint64_t floor = old_start(rows, offset);

	if (!rows->row.name || symbol->start != rows->symbol_start || floor > rows->row.start ||
	    strcmp(symbol->name, rows->row.name) != 0) {
		bool resumed = rows->row.name && symbol->start <= rows->last_offset;

		end_symbol(rows);
		rows->row.start = resumed ? offset : floor > symbol->start ? floor : symbol->start;
		rows->symbol_start = symbol->start;
		begin_symbol(rows, symbol);
	}
	rows->row.size = symbol->start + symbol->size - rows->row.start;
	rows->last_offset = offset;
}

static uint32_t text_row(struct symbol_rows *rows, const char *text)
{
	uint32_t number;

	if (!text[0])
		return 0;
	number = idmap_get_text(&rows->texts, text);
	if (number == rows->text_rows.count)
		*array_push(&rows->text_rows) = add(rows, TB7_TEXTS, &(struct tb7_text){ text });
	return rows->text_rows.items[number];
}

void symbol_rows_lines(struct symbol_rows *rows, uint32_t location, const struct source_line *lines,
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

void symbol_rows_end(struct symbol_rows *rows, enum tb7_symbols_result result)
{
	end_symbol(rows);
	add(rows, TB7_SYMBOLIZATIONS, &(struct tb7_symbolization){ rows->row.module, result });
}

void symbol_rows_free(struct symbol_rows *rows)
{
	idmap_free(&rows->texts);
	free(rows->text_rows.items);
	free(rows->old_starts.items);
}
