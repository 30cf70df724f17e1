// SPDX-License-Identifier: GPL-2.0
#include "output/table.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "profile/stack.h"

#define FEWEST_ROWS	20
#define SPARE_LINES	6	/* of a screen: for titles, warnings and the prompt */

/* Whether the caller is to put the cell's value in the sheet. */
static bool begin_cell(struct table *table, const char *key, const char *title, bool right)
{
	const char *name = table->sheet.csv ? key : title;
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
		sheet_title(&table->sheet, name);
	else if (table->titles)
		sheet_heading(&table->sheet, name);
	return !table->titles;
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
		sheet_text(&table->sheet, text);
	else if (table->object)
		table_json(table, key, json_of_text(text));
}

void table_count(struct table *table, const char *key, const char *title, uint64_t count)
{
	if (begin_cell(table, key, title, true))
		sheet_count(&table->sheet, count);
	else if (table->object)
		table_json(table, key, json_of_count(count));
}

void table_number(struct table *table, const char *key, const char *title, uint64_t number)
{
	if (begin_cell(table, key, title, true))
		sheet_number(&table->sheet, "%" PRIu64, number);
	else if (table->object)
		table_json(table, key, json_of_count(number));
}

void table_real(struct table *table, const char *key, const char *title, double value,
		int decimals, const char *unit)
{
	double scale = pow(10, decimals);

	value = round(value * scale) / scale + 0.0;	/* which is never -0 */
	if (!begin_cell(table, key, title, true))
		table_json(table, key, isfinite(value) ? json_real(value) : json_null());
	else if (!isfinite(value))
		sheet_title(&table->sheet, "");
	else
		sheet_number(&table->sheet, "%.*f%s", decimals, value, table->sheet.csv ? "" : unit);
}

void table_percent(struct table *table, const char *key, const char *title, double percent)
{
	table->sheet.style = percent >= 10 ? SHEET_HOT : percent >= 1 ? SHEET_WARM : SHEET_PLAIN;
	table_real(table, key, title, percent, 2, "%");
	table->sheet.style = SHEET_PLAIN;
}

void table_flag(struct table *table, const char *key, bool flag)
{
	if (begin_cell(table, key, NULL, true))
		sheet_count(&table->sheet, flag);
	else
		table_json(table, key, json_boolean(flag));
}

void table_spread(struct table *table)
{
	table->spreading = true;
}

void table_amount(struct table *table, const char *key, const char *title, uint64_t amount)
{
	if (table->view->format == VIEW_TEXT && table->view->tally->timed)
		table_real(table, key, title, (double)amount / 1e9, 6, " s");
	else
		table_count(table, key, title, amount);
}

void table_function(struct table *table, uint32_t function)
{
	struct profile *profile = table->view->profile;

	table_text(table, "module", "Module", profile_function_module(profile, function));
	table_text(table, "function", "Function", profile_function_name(profile, function));
}

json_t *table_head(const struct view *view)
{
	return json_pack("{s:o,s:s}", "event", json_of_text(profile_event_name(view->profile)),
			 "unit", view->tally->timed ? "ns" : "samples");
}

static const void *row_at(const struct table *table, size_t index)
{
	return (const char *)table->rows + index * table->row_size;
}

static void put_line(struct table *table, const void *row)
{
	table->nr_spread = 0;
	table->put(table, row);
	sheet_end_row(&table->sheet);
}

static void fill(struct table *table, size_t count, FILE *out)
{
	void *blank = xcalloc(1, table->row_size);

	table->sheet.out = out;
	table->titles = true;
	put_line(table, blank);
	table->titles = false;
	free(blank);
	for (size_t i = 0; i < count && !ferror(table->view->out); i++)
		put_line(table, row_at(table, i));
}

static bool measure(struct table *table, size_t count)
{
	table->sheet.widths.count = 0;
	fill(table, count, NULL);
	return sheet_fits(&table->sheet);
}

/* As many of the spread columns as fit, and at least one. */
static void choose_columns(struct table *table, size_t count)
{
	table->end_spread = SIZE_MAX;
	if (measure(table, count) || !table->nr_spread)
		return;
	table->end_spread = table->first_spread + 2;
	while (table->end_spread < table->nr_spread && measure(table, count))
		table->end_spread++;
	table->end_spread--;
	measure(table, count);
}

static void write_text(struct table *table, size_t count)
{
	struct view *view = table->view;
	struct terminal terminal = terminal_of(view->out);
	bool screenful = terminal.lines && !table->whole && !view->limit_chosen;

	if (screenful)
		count = MIN(count, MAX(terminal.lines, FEWEST_ROWS + SPARE_LINES) - SPARE_LINES);
	table->sheet.terminal = terminal;
	do {
		if (table->first_spread)
			putc('\n', view->out);
		choose_columns(table, count);
		fill(table, count, view->out);
		table->first_spread = table->end_spread;
	} while (table->first_spread < table->nr_spread);
	if (screenful && count < table->count)
		fprintf(view->out, "%s more: -limit 0 shows all.\n",
			with_commas(table->count - count));
}

static void write_json(struct table *table, size_t count)
{
	FILE *out = table->view->out;
	const char *key;
	json_t *value;

	putc('{', out);
	json_object_foreach(table->head, key, value) {
		fprintf(out, "\"%s\": ", key);
		json_print(json_incref(value), 0, out);
		fputs(", ", out);
	}
	fputs("\"rows\": [", out);
	for (size_t i = 0; i < count && !ferror(out); i++) {
		table->object = json_object();
		table->put(table, row_at(table, i));
		fputs(i ? ",\n" : "\n", out);
		json_print(table->object, 0, out);
	}
	fputs("\n]}\n", out);
}

void table_write(struct table *table)
{
	const struct view *view = table->view;
	size_t count = view->max_rows ? MIN(view->max_rows, table->count) : table->count;

	table->sheet.csv = view->format == VIEW_CSV;
	table->end_spread = SIZE_MAX;
	if (view->format == VIEW_JSON)
		write_json(table, count);
	else if (view->format == VIEW_CSV)
		fill(table, count, view->out);
	else if (count)
		write_text(table, count);
	sheet_free(&table->sheet);
	json_decref(table->head);
}
