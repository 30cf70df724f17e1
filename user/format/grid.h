/* SPDX-License-Identifier: GPL-2.0 */
/* Rows of cells, written as aligned text or as CSV. */
#ifndef SEP_FORMAT_GRID_H
#define SEP_FORMAT_GRID_H

#include <jansson.h>
#include <stdio.h>

#include "base/array.h"
#include "base/terminal.h"
#include "format/ellipsis.h"

enum grid_style {
	GRID_PLAIN,
	GRID_BOLD,
	GRID_WARM,
	GRID_HOT,
};

/* Cells as they would be written, to compare them. */
struct grid_cell {
	char *text;
	bool is_number;		/* or the title of numbers */
};

TAGGED_ARRAY(grid_cells, struct grid_cell);

/*
 * The caller gives each cell of a row in turn, then ends the row. Aligned text
 * needs its rows twice: first with @out NULL, to measure them. free(widths.items) ends it.
 */
struct grid {
	FILE *out;
	bool csv;
	const char *delimiter;		/* of CSV; NULL for a comma */
	struct grid_cells *kept;	/* if not NULL, cells go here and are not written */
	struct terminal terminal;	/* texts are shortened to fit it */
	bool wrap;			/* wrap a row's last cell rather than shorten it */
	enum grid_style style;		/* of the next cell */
	enum text_kind kind;		/* likewise */
	struct name_set *names;		/* needed for a function */
	bool brief;			/* functions are shortened without a terminal too */

	ARRAY(struct grid_width { size_t size; bool right; }) widths;
	size_t column;
	size_t position;		/* on the line, including @pending */
	size_t pending;		/* spaces, written only if something follows on the line */
};

/* Untrusted text, escaped so that neither a terminal nor a spreadsheet acts on it. */
void grid_text(struct grid *grid, const char *text);
/* The same, as the title of a column of texts (heading) or of numbers (title). */
void grid_heading(struct grid *grid, const char *text);
void grid_title(struct grid *grid, const char *text);
__attribute__((format(printf, 2, 3)))
void grid_number(struct grid *grid, const char *format, ...);
/* With commas between the thousands, except in CSV. */
void grid_count(struct grid *grid, uint64_t count);
/* A number or a string; a boolean is 1 or 0, and anything else an empty cell. */
void grid_json(struct grid *grid, const json_t *value);
/* Adds a line to the row, with one indented text that ignores the columns. */
void grid_note(struct grid *grid, const char *text);
void grid_end_row(struct grid *grid);
/* After the measuring: whether the terminal leaves the last column a useful width. */
bool grid_fits(const struct grid *grid);

void grid_cells_free(struct grid_cells *cells);

typedef void grid_fill_fn(struct grid *grid, void *context);

/* Writes aligned text. It calls @fill twice: to measure the cells, and to write them. */
void grid_write(FILE *out, struct terminal terminal, grid_fill_fn *fill, void *context);
void grid_fill_paragraph(struct grid *grid, void *text);

/* A sentence or more, escaped, and on a terminal broken between words. */
__attribute__((format(printf, 2, 3)))
void grid_paragraph(FILE *out, const char *format, ...);

#define COMMAS_SIZE sizeof("18,446,744,073,709,551,615")

char *format_commas(char buffer[COMMAS_SIZE], uint64_t count);

/* "1,234,567". It lasts to the end of the block. */
#define with_commas(count) format_commas((char[COMMAS_SIZE]) {}, count)

#endif
