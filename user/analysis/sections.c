// SPDX-License-Identifier: GPL-2.0
#include "analysis/sections.h"

#include <sys/param.h>

void table_core(struct table *table, const char *core)
{
	table_text(table, "core", table->view->tally->nr_cores ? "Core" : NULL, core);
}

void table_seconds(struct table *table, const char *key, const char *title, uint64_t ns)
{
	table_real(table, key, title, (double)ns / 1e9, table->view->format == VIEW_TEXT ? 3 : 6,
		   " s");
}

static size_t nr_rows(const struct view *view, const struct table *table)
{
	return view->max_rows && !table->whole ? MIN(view->max_rows, table->count) : table->count;
}

static json_t *row_json(struct view *view, const struct table *table, size_t index)
{
	struct table writer = *table;

	writer.view = view;
	writer.object = json_object();
	writer.put(&writer, (const char *)table->rows + index * table->row_size);
	return writer.object;
}

json_t *section_json(struct view *view, struct section *section)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < nr_rows(view, &section->table); i++)
		json_array_append_new(rows, row_json(view, &section->table, i));
	return rows;
}

static void write_json(struct view *view, struct section *sections, size_t count)
{
	const char *before = "{";

	for (struct section *section = sections; section < sections + count; section++) {
		if (!section->key)
			continue;
		fprintf(view->out, "%s\"%s\": [", before, section->key);
		for (size_t i = 0; i < nr_rows(view, &section->table) && !ferror(view->out); i++) {
			fputs(i ? ",\n" : "\n", view->out);
			json_print(row_json(view, &section->table, i), 0, view->out);
		}
		before = "\n],\n";
	}
	fputs("\n]}\n", view->out);
}

static void put_csv_cell(struct sheet *sheet, const json_t *value)
{
	if (json_is_integer(value))
		sheet_count(sheet, (uint64_t)json_integer_value(value));
	else if (json_is_boolean(value))
		sheet_count(sheet, json_is_true(value));
	else if (json_is_real(value))
		sheet_number(sheet, "%.15g", json_real_value(value));
	else
		sheet_text(sheet, json_string_value(value) ?: "");
}

/* The same for every file, as a script needs them: a blank row has all the cells. */
static json_t *csv_columns(struct view *view, const struct section *sections, size_t count)
{
	json_t *columns = json_object();

	for (const struct section *section = sections; section < sections + count; section++) {
		struct table blank = section->table;
		void *zeroes = xcalloc(1, blank.row_size);

		blank.rows = zeroes;
		if (section->key)
			json_object_update_new(columns, row_json(view, &blank, 0));
		free(zeroes);
	}
	return columns;
}

static void write_csv(struct view *view, struct section *sections, size_t count)
{
	struct sheet sheet = { .out = view->out, .csv = true };
	json_t *columns = csv_columns(view, sections, count), *value;
	const char *key;

	sheet_text(&sheet, "table");
	json_object_foreach(columns, key, value)
		sheet_text(&sheet, key);
	sheet_end_row(&sheet);
	for (struct section *section = sections; section < sections + count; section++) {
		for (size_t i = 0; section->key && i < nr_rows(view, &section->table); i++) {
			json_t *row = row_json(view, &section->table, i);

			sheet_text(&sheet, section->key);
			json_object_foreach(columns, key, value)
				put_csv_cell(&sheet, json_object_get(row, key));
			sheet_end_row(&sheet);
			json_decref(row);
		}
	}
	json_decref(columns);
	sheet_free(&sheet);
}

static void write_text(struct view *view, struct section *sections, size_t count)
{
	size_t max_rows = view->max_rows;
	const char *before = "";

	for (struct section *section = sections; section < sections + count; section++) {
		if (!section->title || !section->table.count)
			continue;
		fprintf(view->out, "%s%s%s", before, section->title, *section->title ? "\n" : "");
		view->max_rows = section->table.whole ? 0 : max_rows;
		section->table.view = view;
		table_write(&section->table);
		view->max_rows = max_rows;
		before = "\n";
	}
}

void sections_write(struct view *view, struct section *sections, size_t count)
{
	if (view->format == VIEW_JSON)
		write_json(view, sections, count);
	else if (view->format == VIEW_CSV)
		write_csv(view, sections, count);
	else
		write_text(view, sections, count);
}
