/* SPDX-License-Identifier: GPL-2.0 */
/* A report's rows, described once and written as text, CSV or JSON. */
#ifndef SEP_REPORT_TABLE_H
#define SEP_REPORT_TABLE_H

#include "format/grid.h"
#include "format/json.h"
#include "report/context.h"

struct table {
	struct view *view;
	const void *rows;
	size_t count, row_size;
	/* Gives the cells of @row. For the titles it is called with a row that is all zeroes. */
	void (*put)(struct table *table, const void *row);
	void *context;
	json_t *head;	/* optional, and consumed: the members of the JSON beside "rows" */
	bool whole;	/* neither -limit nor a terminal's height applies */
	size_t more_lines;	/* that a row can take on a terminal, besides its first */
	size_t left_out;	/* rows that the caller dropped for table_limit() */

	/* The rest is private to table.c. */
	struct grid grid;
	json_t *object;
	bool titles, spreading;
	bool choosing;		/* -column applies */
	size_t *order;		/* of the rows, if -sort-asc or -sort-desc gave them one */
	size_t nr_written, nr_spread, first_spread, end_spread;
};

/* For the initializer of a table whose rows are an ARRAY(), or that has just one. */
#define TABLE_ROWS(array) \
	.rows = (array).items, .count = (array).count, .row_size = sizeof(*(array).items)
#define TABLE_ROW(row) .rows = &(row), .count = 1, .row_size = sizeof(row)

/* Writes as many rows as -limit allows, in the view's format. */
void table_write(struct table *table);
/* How many of @count rows that is. */
size_t table_limit(const struct view *view, size_t count);

/*
 * In place of table_write(), for rows that come one by one. Text must first be
 * measured: its titles, for which @row is NULL, and then its widest rows.
 */
void table_widen(struct table *table, const void *row);
void table_begin(struct table *table);
void table_add(struct table *table, const void *row);
void table_end(struct table *table);

/* One table of a report that has several. */
struct section {
	const char *key;	/* in CSV and JSON */
	const char *title;	/* in text; NULL to leave it out of that, "" for no heading */
	struct table table;	/* -limit applies unless it is whole */
};

/*
 * Text has the tables one below the other, and JSON an array for each. CSV has
 * the columns of them all, after one that says which table a row is of.
 */
void sections_write(struct view *view, struct section *sections, size_t count);

/* The rows as an array of objects. */
json_t *table_rows_json(struct view *view, struct table table);

/*
 * A cell is called @key in CSV and JSON and @title in text, and is left out where that is NULL. Put
 * the cell that can be longest last.
 */
void table_text(struct table *table, const char *key, const char *title, const char *text);
/* A function's name, which on a terminal loses its arguments and scopes first. */
void table_name(struct table *table, const char *key, const char *title, const char *name,
		bool is_script);
/* With commas between the thousands in text. */
void table_count(struct table *table, const char *key, const char *title, uint64_t count);
void table_number(struct table *table, const char *key, const char *title, uint64_t number);
/* In text alone: a number that the caller has formatted. */
void table_figure(struct table *table, const char *title, const char *figure);
/* In hexadecimal, and never shortened. */
void table_address(struct table *table, const char *key, const char *title, uint64_t address);
/* NAN is null, or an empty cell. @unit follows it in text. */
void table_real(struct table *table, const char *key, const char *title, double value,
		int decimals, const char *unit);
/* Coloured by its size on a terminal. */
void table_percent(struct table *table, const char *key, const char *title, double percent);
/* true or false in JSON, 1 or 0 in CSV. */
void table_flag(struct table *table, const char *key, bool flag);
/* In JSON alone. It consumes @value. */
void table_json(struct table *table, const char *key, json_t *value);

/* Whether it goes to a terminal so narrow that a table of many columns should leave some out. */
bool table_is_narrow(const struct table *table);
/* The next cell may move to a further table, below, if the terminal is too narrow. */
void table_spread(struct table *table);

/* Samples of the main event, or the nanoseconds of a timed one, which text has in seconds. */
void table_amount(struct table *table, const char *key, const char *title, uint64_t amount);
/* The cell "cpu", which is null or empty if the file does not have the CPU. */
void table_cpu(struct table *table, uint64_t cpu);
/* A rank, given as in struct tb7_process. None is null or empty. */
void table_rank(struct table *table, const char *key, const char *title, uint64_t rank);
/* The cell "core", which text has only for a hybrid machine. */
void table_core(struct table *table, const char *core);
/* Nanoseconds, as seconds. */
void table_seconds(struct table *table, const char *key, const char *title, uint64_t ns);
/* The cells "module" and "function". */
void table_function(struct table *table, uint32_t function);
/* The cells "file" and "line". Text has one cell, with the file's base name. */
void table_source_line(struct table *table, const char *file, uint32_t line);
/* A table's head with "event" and "unit", which say what table_amount() counts. */
json_t *table_head(const struct view *view);
/* The same, with the function that the report is about and its @self samples. */
json_t *table_function_head(const struct view *view, uint32_t function, uint64_t self);

#endif
