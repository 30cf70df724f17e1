// SPDX-License-Identifier: GPL-2.0
#include "report/table.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "profile/stack.h"
#include "report/columns.h"

#define FEWEST_ROWS	20
#define WIDE_TERMINAL	120
#define SPARE_LINES	6	/* of a screen: for titles, warnings and the prompt */

/* Handles titles and hidden cells. Returns whether the caller is to put the value in the grid. */
static bool begin_cell(struct table *table, const char *key, const char *title, bool right)
{
	const char *name = table->grid.csv ? key : title;
	bool spreading = table->spreading;

	table->spreading = false;
	if (table->object || !name)
		return false;
	if (spreading) {
		size_t index = table->nr_spread++;

		if (index < table->first_spread || index >= table->end_spread)
			return false;
	}
	if (table->titles && right)
		grid_title(&table->grid, name);
	else if (table->titles)
		grid_heading(&table->grid, name);
	return !table->titles;
}

/* The same for a measured figure, which -column may leave out. */
static bool begin_figure(struct table *table, const char *key, const char *title)
{
	const char *name = table->grid.csv ? key : title;
	bool hidden = table->choosing && name && !columns_include(table->view, name);

	return begin_cell(table, hidden ? NULL : key, hidden ? NULL : title, true);
}

void table_json(struct table *table, const char *key, json_t *value)
{
	if (table->object && key)
		json_object_set_new(table->object, key, value);
	else
		json_decref(value);
}

void table_text(struct table *table, const char *key, const char *title, const char *text)
{
	if (begin_cell(table, key, title, false))
		grid_text(&table->grid, text);
	else if (table->object)
		table_json(table, key, json_of_text(text));
}

void table_name(struct table *table, const char *key, const char *title, const char *name,
		bool is_script)
{
	table->grid.kind = is_script ? TEXT_SCRIPT_FUNCTION : TEXT_FUNCTION;
	table->grid.names = view_names(table->view);
	table->grid.brief = table->view->brief;
	table_text(table, key, title, name);
	table->grid.kind = TEXT_PLAIN;
}

void table_count(struct table *table, const char *key, const char *title, uint64_t count)
{
	if (begin_figure(table, key, title))
		grid_count(&table->grid, count);
	else if (table->object)
		table_json(table, key, json_of_count(count));
}

void table_number(struct table *table, const char *key, const char *title, uint64_t number)
{
	if (begin_cell(table, key, title, true))
		grid_number(&table->grid, "%" PRIu64, number);
	else if (table->object)
		table_json(table, key, json_of_count(number));
}

void table_figure(struct table *table, const char *title, const char *figure)
{
	if (begin_figure(table, NULL, title))
		grid_number(&table->grid, "%s", figure);
}

void table_address(struct table *table, const char *key, const char *title, uint64_t address)
{
	if (begin_cell(table, key, title, true))
		grid_number(&table->grid, "0x%" PRIx64, address);
	else if (table->object)
		table_json(table, key, json_sprintf("0x%" PRIx64, address));
}

void table_real(struct table *table, const char *key, const char *title, double value,
		int decimals, const char *unit)
{
	double scale = pow(10, decimals);

	value = round(value * scale) / scale + 0.0;	/* adding 0 turns -0 into 0 */
	if (!begin_figure(table, key, title))
		table_json(table, key, isfinite(value) ? json_real(value) : json_null());
	else if (!isfinite(value))
		grid_title(&table->grid, "");
	else
		grid_number(&table->grid, "%.*f%s", decimals, value,
			    table->grid.csv ? "" : unit);
}

void table_percent(struct table *table, const char *key, const char *title, double percent)
{
	table->grid.style = percent >= 10 ? GRID_HOT : percent >= 1 ? GRID_WARM : GRID_PLAIN;
	table_real(table, key, title, percent, 2, "%");
	table->grid.style = GRID_PLAIN;
}

void table_flag(struct table *table, const char *key, bool flag)
{
	if (begin_cell(table, key, NULL, true))
		grid_count(&table->grid, flag);
	else
		table_json(table, key, json_boolean(flag));
}

bool table_is_narrow(const struct table *table)
{
	return table->grid.terminal.columns && table->grid.terminal.columns < WIDE_TERMINAL;
}

void table_spread(struct table *table)
{
	table->spreading = true;
}

void table_amount(struct table *table, const char *key, const char *title, uint64_t amount)
{
	if (table->view->format == VIEW_TEXT && table->view->histogram->timed)
		table_real(table, key, title, (double)amount / 1e9, 6, " s");
	else
		table_count(table, key, title, amount);
}

void table_function(struct table *table, uint32_t function)
{
	struct profile *profile = table->view->profile;

	table_text(table, "module", "Module", profile_function_module(profile, function));
	table_name(table, "function", "Function", profile_function_name(profile, function),
		   profile_is_script(profile, function));
}

void table_source_line(struct table *table, const char *file, uint32_t line)
{
	char __autofree *where = file[0] ? xasprintf("%s:%" PRIu32, lbasename(file), line) : NULL;

	table_text(table, "file", NULL, file);
	table_number(table, "line", NULL, line);
	table_text(table, NULL, "Line", where ?: "");
}

void table_cpu(struct table *table, uint64_t cpu)
{
	if (profile_knows_cpu(table->view->profile, cpu))
		table_number(table, "cpu", "CPU", cpu);
	else if (begin_cell(table, "cpu", "CPU", true))
		grid_title(&table->grid, "");
	else
		table_json(table, "cpu", json_null());
}

void table_rank(struct table *table, const char *key, const char *title, uint64_t rank)
{
	if (rank)
		table_number(table, key, title, rank - 1);
	else if (begin_cell(table, key, title, true))
		grid_title(&table->grid, "");
	else
		table_json(table, key, json_null());
}

void table_core(struct table *table, const char *core)
{
	table_text(table, "core", table->view->histogram->nr_cores ? "Core" : NULL, core);
}

void table_seconds(struct table *table, const char *key, const char *title, uint64_t ns)
{
	table_real(table, key, title, (double)ns / 1e9, table->view->format == VIEW_TEXT ? 3 : 6,
		   " s");
}

json_t *table_head(const struct view *view)
{
	const struct profile *profile = view->profile;
	const char *unit = view->histogram->timed ? "ns" : "samples";

	if (profile_is_weighted(profile))
		unit = event_amount_unit(&profile->events.items[profile->main_event]);
	return json_pack("{s:o,s:s}", "event", json_of_text(profile_event_name(profile)),
			 "unit", unit);
}

json_t *table_function_head(const struct view *view, uint32_t function, uint64_t self)
{
	json_t *head = table_head(view);

	json_object_set_new(head, "module",
			    json_of_text(profile_function_module(view->profile, function)));
	json_object_set_new(head, "function",
			    json_of_text(profile_function_name(view->profile, function)));
	json_object_set_new(head, "samples", json_of_count(self));
	return head;
}

static json_t *row_json(struct table *table, const void *row)
{
	table->object = json_object();
	table->put(table, row);
	return table->object;
}

static const void *row_at(const struct table *table, size_t index)
{
	return (const char *)table->rows +
	       (table->order ? table->order[index] : index) * table->row_size;
}

/* The titles, if @row is NULL. */
static void put_line(struct table *table, const void *row)
{
	void __autofree *blank = row ? NULL : xcalloc(1, table->row_size);

	table->titles = !row;
	table->nr_spread = 0;
	table->put(table, row ?: blank);
	grid_end_row(&table->grid);
}

void table_widen(struct table *table, const void *row)
{
	if (!row) {
		table->grid.out = NULL;
		table->grid.terminal = view_terminal(table->view);
		table->grid.widths.count = 0;
	}
	put_line(table, row);
}

void table_begin(struct table *table)
{
	FILE *out = table->view->out;
	const char *key;
	json_t *value;

	table->nr_written = 0;
	if (table->view->format != VIEW_JSON) {
		table->grid.out = out;
		table->grid.csv = table->view->format == VIEW_CSV;
		table->grid.delimiter = table->view->delimiter;
		put_line(table, NULL);
		return;
	}
	putc('{', out);
	json_object_foreach(table->head, key, value) {
		fprintf(out, "\"%s\": ", key);
		json_print(json_incref(value), 0, out);
		fputs(", ", out);
	}
	fputs("\"rows\": [", out);
}

void table_add(struct table *table, const void *row)
{
	const struct view *view = table->view;

	if (ferror(view->out) ||
	    (view->max_rows && !table->whole && table->nr_written == view->max_rows))
		return;
	table->nr_written++;
	if (view->format != VIEW_JSON) {
		put_line(table, row);
		return;
	}
	fputs(table->nr_written > 1 ? ",\n" : "\n", view->out);
	json_print(row_json(table, row), 0, view->out);
}

void table_end(struct table *table)
{
	if (table->view->format == VIEW_JSON)
		fputs("\n]}\n", table->view->out);
	free(table->grid.widths.items);
	free(table->order);
	json_decref(table->head);
}

static void write_rows(struct table *table, size_t count)
{
	table_begin(table);
	for (size_t i = 0; i < count; i++)
		table_add(table, row_at(table, i));
}

static bool fits(struct table *table, size_t count, size_t end_spread)
{
	table->end_spread = end_spread;
	table_widen(table, NULL);
	for (size_t i = 0; i < count; i++)
		table_widen(table, row_at(table, i));
	return grid_fits(&table->grid);
}

/* Chooses as many of the table_spread() columns as fit, and at least one. */
static void choose_columns(struct table *table, size_t count)
{
	size_t end = table->first_spread + 1;

	if (fits(table, count, SIZE_MAX) || !table->nr_spread)
		return;
	while (end < table->nr_spread && fits(table, count, end + 1))
		end++;
	fits(table, count, end);
}

static void write_text(struct table *table, size_t count)
{
	struct view *view = table->view;
	size_t more = table->count - count + table->left_out;

	do {
		if (table->first_spread)
			putc('\n', view->out);
		choose_columns(table, count);
		write_rows(table, count);
		table->first_spread = table->end_spread;
	} while (table->first_spread < table->nr_spread);
	if (more && !view->max_rows)
		fprintf(view->out, "%s more: -limit 0 shows all.\n", with_commas(more));
}

static size_t limit_rows(const struct view *view, size_t count, size_t height)
{
	size_t lines = view->format == VIEW_TEXT ? view_terminal(view).lines : 0;

	if (view->max_rows)
		return MIN(count, view->max_rows);
	if (lines && !view->limit_chosen)
		return MIN(count, (MAX(lines, FEWEST_ROWS + SPARE_LINES) - SPARE_LINES) / height);
	return count;
}

size_t table_limit(const struct view *view, size_t count)
{
	return limit_rows(view, count, 1);
}

static size_t nr_rows(const struct table *table)
{
	return table->whole ? table->count :
			      limit_rows(table->view, table->count, 1 + table->more_lines);
}

/* Appends the cells of @row, or with NULL the titles, to @cells. JSON's are those of CSV. */
static void keep_cells(const struct table *table, const void *row, struct grid_cells *cells)
{
	struct table copy = *table;

	copy.grid = (struct grid){ .csv = table->view->format != VIEW_TEXT, .kept = cells };
	put_line(&copy, row);
}

/* Applies -column, -sort-asc and -sort-desc. False if it has listed the columns instead. */
static bool arrange(struct table *table)
{
	struct grid_cells __cleanup(grid_cells_free) titles = {};
	struct grid_cells __cleanup(grid_cells_free) cells = {};
	struct view *view = table->view;

	keep_cells(table, NULL, &titles);
	if (view->columns && !strcmp(view->columns[0], "?")) {
		array_for_each(title, &titles)
			if (title->text[0])
				fprintf(view->out, "%s\n", title->text);
		return false;
	}
	for (size_t i = 0; view->sort_by && i < table->count; i++)
		keep_cells(table, row_at(table, i), &cells);
	if (view->sort_by)
		table->order = columns_sort(view, &titles, &cells, table->count);
	table->choosing = view->columns && columns_check(view, &titles);
	return true;
}

void table_write(struct table *table)
{
	size_t count = nr_rows(table);

	table->end_spread = SIZE_MAX;
	if ((table->view->columns || table->view->sort_by) && !arrange(table)) {
		json_decref(table->head);
		return;
	}
	if (table->view->format != VIEW_TEXT)
		write_rows(table, count);
	else if (count)
		write_text(table, count);
	table_end(table);
}

json_t *table_rows_json(struct view *view, struct table table)
{
	json_t *rows = json_array();

	table.view = view;
	for (size_t i = 0; i < nr_rows(&table); i++)
		json_array_append_new(rows, row_json(&table, row_at(&table, i)));
	return rows;
}

static void write_sections_json(FILE *out, struct section *sections, struct section *end)
{
	for (struct section *section = sections; section < end; section++) {
		fprintf(out, "%s\"%s\": [", section == sections ? "{" : "\n],\n", section->key);
		for (size_t i = 0; i < section->table.count; i++)
			table_add(&section->table, row_at(&section->table, i));
	}
	fputs("\n]}\n", out);
}

static void write_sections_csv(FILE *out, struct section *sections, struct section *end)
{
	struct grid grid = {
		.out = out, .csv = true, .delimiter = sections->table.view->delimiter
	};
	json_auto_t *columns = json_object();
	const char *key;
	json_t *value;

	/* The columns are the same for every file, as scripts need: those of a blank row. */
	for (struct section *section = sections; section < end; section++) {
		void __autofree *blank = xcalloc(1, section->table.row_size);

		json_object_update_new(columns, row_json(&section->table, blank));
	}
	grid_text(&grid, "table");
	json_object_foreach(columns, key, value)
		grid_text(&grid, key);
	grid_end_row(&grid);
	for (struct section *section = sections; section < end; section++) {
		for (size_t i = 0; i < nr_rows(&section->table); i++) {
			json_auto_t *row = row_json(&section->table, row_at(&section->table, i));

			grid_text(&grid, section->key);
			json_object_foreach(columns, key, value)
				grid_json(&grid, json_object_get(row, key));
			grid_end_row(&grid);
		}
	}
}

static void write_sections_text(FILE *out, struct section *sections, struct section *end)
{
	const char *before = "";

	for (struct section *section = sections; section < end; section++) {
		if (!section->title || !section->table.count)
			continue;
		fprintf(out, "%s%s%s", before, section->title, *section->title ? "\n" : "");
		table_write(&section->table);
		before = "\n";
	}
}

void sections_write(struct view *view, struct section *sections, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sections[i].table.view = view;
	if (view->format == VIEW_JSON)
		write_sections_json(view->out, sections, sections + count);
	else if (view->format == VIEW_CSV)
		write_sections_csv(view->out, sections, sections + count);
	else
		write_sections_text(view->out, sections, sections + count);
}
