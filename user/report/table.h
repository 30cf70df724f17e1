/* SPDX-License-Identifier: GPL-2.0 */
/* A report's rows, described once and written as text, CSV or JSON. */
#ifndef SEP_OUTPUT_TABLE_H
#define SEP_OUTPUT_TABLE_H

#include "output/json.h"
#include "output/sheet.h"
#include "output/view.h"

struct table {
	struct view *view;
	const void *rows;
	size_t count, row_size;
	/* Gives the cells of @row. For the titles it is called with a row that is all zeroes. */
	void (*put)(struct table *table, const void *row);
	void *context;
	json_t *head;	/* optional, and consumed: the members of the JSON beside "rows" */
	bool whole;	/* it has all its rows on a terminal too */
	size_t more_lines;	/* that a row can take on a terminal, besides its first */
	size_t left_out;	/* rows that the caller dropped for table_limit() */

	/* The rest is the writer's. */
	struct sheet sheet;
	json_t *object;
	bool titles, spreading;
	size_t nr_written, nr_spread, first_spread, end_spread;
};

/* For the initializer of a table whose rows are an ARRAY(). */
#define TABLE_ROWS(array) \
	.rows = (array).items, .count = (array).count, .row_size = sizeof(*(array).items)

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

/*
 * A cell has its @key in CSV and JSON and its @title in text, and is left out
 * where that is NULL. What can be longest goes last.
 */
void table_text(struct table *table, const char *key, const char *title, const char *text);
/* A function's name, which a terminal shortens in its own way. */
void table_name(struct table *table, const char *key, const char *title, const char *name);
/* With commas between the thousands in text. */
void table_count(struct table *table, const char *key, const char *title, uint64_t count);
void table_number(struct table *table, const char *key, const char *title, uint64_t number);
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

/* Whether it goes to a terminal on which a table of many columns should leave some out. */
bool table_is_narrow(const struct table *table);
/* The next cell may move to a further table, below, if the terminal is too narrow. */
void table_spread(struct table *table);

/* Samples of the main event, or the nanoseconds of a timed one, which text has in seconds. */
void table_amount(struct table *table, const char *key, const char *title, uint64_t amount);
/* The cells "module" and "function". */
void table_function(struct table *table, uint32_t function);
/* The cells "file" and "line"; in text one, with the file's last name. */
void table_source_line(struct table *table, const char *file, uint32_t line);
/* {"event", "unit"}: what table_amount() is of. */
json_t *table_head(const struct view *view);
/* That, and the function that the report is of, which has @self of its own. */
json_t *table_function_head(const struct view *view, uint32_t function, uint64_t self);

#endif
