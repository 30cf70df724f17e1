/* SPDX-License-Identifier: GPL-2.0 */
/* Rows of cells, written as aligned text or as CSV. */
#ifndef SEP_OUTPUT_SHEET_H
#define SEP_OUTPUT_SHEET_H

#include <stdio.h>

#include "base/array.h"
#include "output/terminal.h"

enum sheet_style {
	SHEET_PLAIN,
	SHEET_BOLD,
	SHEET_WARM,
	SHEET_HOT,
};

/*
 * The caller gives each cell of a row in turn, then ends the row. Aligned text
 * needs its rows twice: first with @out NULL, to measure them.
 */
struct sheet {
	FILE *out;
	bool csv;
	struct terminal terminal;	/* to which texts are shortened */
	bool wrap;			/* the last of a row goes on below instead */
	enum sheet_style style;		/* of the next cell */
	bool function;			/* which names one */

	ARRAY(struct sheet_width { size_t size; bool right; }) widths;
	size_t column;
	size_t position;		/* on the line, with what is owed */
	size_t owed;		/* spaces, written only if something follows on the line */
};

/* Anybody's text, which stays text in a terminal and in a spreadsheet. */
void sheet_text(struct sheet *sheet, const char *text);
/* The same, as the title of a column of texts, and of one of numbers. */
void sheet_heading(struct sheet *sheet, const char *text);
void sheet_title(struct sheet *sheet, const char *text);
__attribute__((format(printf, 2, 3)))
void sheet_number(struct sheet *sheet, const char *format, ...);
/* With commas between the thousands, except in CSV. */
void sheet_count(struct sheet *sheet, uint64_t count);
/* Begins a further line of the row, with one indented text that knows no columns. */
void sheet_note(struct sheet *sheet, const char *text);
void sheet_end_row(struct sheet *sheet);
/* After the measuring: whether the terminal leaves the last column a useful width. */
bool sheet_fits(const struct sheet *sheet);
void sheet_free(struct sheet *sheet);

/* Writes the whole sheet that @fill makes, calling it once or twice. */
void sheet_write(FILE *out, bool csv, void (*fill)(struct sheet *sheet, void *context),
		 void *context);

/* A sentence or more, escaped, and on a terminal broken between words. */
__attribute__((format(printf, 2, 3)))
void sheet_paragraph(FILE *out, const char *format, ...);

/* "1,234,567". The result lasts for the next seven calls. */
const char *with_commas(uint64_t count);

#endif
