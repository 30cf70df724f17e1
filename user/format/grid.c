// SPDX-License-Identifier: GPL-2.0
#include "format/grid.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/varargs.h"
#include "format/ellipsis.h"

#define GUTTER		2
/* A longer cell does not widen its column: it shifts the rest of its own row. */
#define MAX_WIDTH	48
/* On a terminal: the least width of a text column; the last column's usual and least widths. */
#define NARROWEST	9
#define LAST_WIDTH	28
#define SHORTEST	4
#define NOTE_INDENT	10

static const char *const styles[] = {
	[GRID_BOLD] = "\033[1m",
	[GRID_WARM] = "\033[33m",
	[GRID_HOT] = "\033[31m",
};

static void emit(struct grid *grid, const char *text, size_t size)
{
	const char *style = grid->terminal.colour ? styles[grid->style] : NULL;

	if (!size)
		return;
	fprintf(grid->out, "%*s%s%.*s%s", (int)grid->pending, "", style ?: "", (int)size, text,
		style ? "\033[m" : "");
	grid->pending = 0;
}

static void emit_wrapped(struct grid *grid, const char *text, size_t room)
{
	size_t bullet = strncmp(text, "- ", 2) == 0 ? 2 : 0;

	for (size_t indent = 0;; indent = bullet) {
		size_t size = terminal_fit(text, room - indent);
		const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;

		if (space && space > text)
			size = (size_t)(space - text);
		emit(grid, text, size);
		text += size + strspn(text + size, " ");
		if (!*text)
			return;
		putc('\n', grid->out);
		grid->pending = grid->position + bullet;
	}
}

/* The width to which text columns must shrink, widest first, to leave the last its room. */
static size_t widest_text(const struct grid *grid)
{
	size_t most = MAX_WIDTH;

	for (; most > NARROWEST; most--) {
		size_t total = 0;

		for (size_t i = 0; i < grid->widths.count; i++) {
			const struct grid_width *width = &grid->widths.items[i];
			size_t limit = i + 1 < grid->widths.count ? most : LAST_WIDTH;

			total += (width->right ? width->size : MIN(width->size, limit)) + GUTTER;
		}
		if (total <= grid->terminal.columns + GUTTER)
			break;
	}
	return most;
}

bool grid_fits(const struct grid *grid)
{
	return !grid->terminal.columns || widest_text(grid) > NARROWEST;
}

static void measure(struct grid *grid, size_t width, bool right)
{
	struct grid_width *widest = &grid->widths.items[grid->column - 1];

	if (grid->terminal.columns)
		width = MIN(width, MAX_WIDTH);
	if (width > widest->size && width <= MAX_WIDTH)
		widest->size = width;
	widest->right |= right;
}

static void put_aligned(struct grid *grid, const char *text, bool right)
{
	size_t width = terminal_width(text), columns = grid->terminal.columns, size;
	char __autofree *shortened = NULL;
	size_t room = SIZE_MAX;
	bool last;

	if (grid->column == grid->widths.count)
		*array_push(&grid->widths) = (struct grid_width){};
	size = grid->widths.items[grid->column++].size;
	if (!grid->out) {
		measure(grid, width, right);
		return;
	}
	last = grid->column == grid->widths.count;
	if (columns && !right && last)
		room = MAX(columns - MIN(columns, grid->position), SHORTEST);
	else if (columns && !grid->widths.items[grid->column - 1].right)
		size = MIN(size, room = widest_text(grid));
	else if (grid->brief && grid->kind != TEXT_PLAIN)
		room = NAME_ROOM;
	if (right && size > width)
		grid->pending += size - width;
	if (width <= room) {
		emit(grid, text, strlen(text));
	} else if (last && grid->wrap) {
		emit_wrapped(grid, text, room);
	} else {
		shortened = ellipsize(text, room, grid->kind, grid->names);
		width = terminal_width(shortened);
		emit(grid, shortened, strlen(shortened));
	}
	grid->pending += GUTTER + (!right && size > width ? size - width : 0);
	grid->position += GUTTER + MAX(size, width);
}

/* A spreadsheet runs a cell that begins like a formula, quoted or not; an apostrophe stops it. */
static void put_csv(struct grid *grid, const char *text, bool number)
{
	char first = text[strspn(text, " ")];
	bool formula = !number && first && strchr("=+-@", first);
	bool quote = formula || strpbrk(text, ",;\"") || strpbrk(text, grid->delimiter ?: ",");

	if (grid->column++)
		fputs(grid->delimiter ?: ",", grid->out);
	if (!quote) {
		fputs(text, grid->out);
		return;
	}
	fputs(formula ? "\"'" : "\"", grid->out);
	for (; *text; text++) {
		if (*text == '"')
			putc('"', grid->out);
		putc(*text, grid->out);
	}
	putc('"', grid->out);
}

static void put_cell(struct grid *grid, const char *text, bool right, bool number)
{
	if (grid->kept)
		*array_push(grid->kept) = (struct grid_cell){ xstrdup(text), right };
	else if (grid->csv)
		put_csv(grid, text, number);
	else
		put_aligned(grid, text, right);
}

void grid_cells_free(struct grid_cells *cells)
{
	array_for_each(cell, cells)
		free(cell->text);
	free(cells->items);
}

/* Event names often share a prefix, so a title that is too long loses its beginning. */
static void shorten_title(char *title, size_t room)
{
	size_t width = terminal_width(title);
	const char *rest;

	if (width <= room)
		return;
	rest = title + terminal_fit(title, width - room + strlen(ELLIPSIS) + 1);
	memmove(mempcpy(title, ELLIPSIS, strlen(ELLIPSIS)), rest, strlen(rest) + 1);
}

static void put_text(struct grid *grid, const char *text, bool right)
{
	char __autofree *escaped = text_escape(text);

	if (right && !grid->csv && grid->terminal.columns)
		shorten_title(escaped, MIN(grid->terminal.columns / 3, MAX_WIDTH));
	put_cell(grid, escaped, right, false);
}

void grid_text(struct grid *grid, const char *text)
{
	put_text(grid, text, false);
}

void grid_heading(struct grid *grid, const char *text)
{
	grid->style = GRID_BOLD;
	put_text(grid, text, false);
	grid->style = GRID_PLAIN;
}

void grid_title(struct grid *grid, const char *text)
{
	grid->style = GRID_BOLD;
	put_text(grid, text, true);
	grid->style = GRID_PLAIN;
}

void grid_number(struct grid *grid, const char *format, ...)
{
	char text[64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put_cell(grid, text, true, true);
}

void grid_count(struct grid *grid, uint64_t count)
{
	if (grid->csv)
		grid_number(grid, "%" PRIu64, count);
	else
		put_cell(grid, with_commas(count), true, true);
}

void grid_json(struct grid *grid, const json_t *value)
{
	if (json_is_integer(value))
		grid_count(grid, (uint64_t)json_integer_value(value));
	else if (json_is_boolean(value))
		grid_count(grid, json_is_true(value));
	else if (json_is_real(value))
		grid_number(grid, "%.15g", json_real_value(value));
	else
		grid_text(grid, json_string_value(value) ?: "");
}

void grid_end_row(struct grid *grid)
{
	if (grid->out)
		putc('\n', grid->out);
	grid->column = 0;
	grid->position = 0;
	grid->pending = 0;
}

void grid_note(struct grid *grid, const char *text)
{
	char __autofree *escaped = text_escape(text);

	grid_end_row(grid);
	grid->pending = NOTE_INDENT;
	grid->position = NOTE_INDENT;
	emit_wrapped(grid, escaped,
		     grid->terminal.columns ? grid->terminal.columns - NOTE_INDENT : SIZE_MAX);
}

void grid_write(FILE *out, struct terminal terminal, grid_fill_fn *fill, void *context)
{
	struct grid grid = { .terminal = terminal, .wrap = true };

	fill(&grid, context);
	grid.out = out;
	fill(&grid, context);
	free(grid.widths.items);
}

void grid_fill_paragraph(struct grid *grid, void *text)
{
	grid_text(grid, text);
	grid_end_row(grid);
}

void grid_paragraph(FILE *out, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	grid_write(out, terminal_of(out), grid_fill_paragraph, text);
}

char *format_commas(char buffer[COMMAS_SIZE], uint64_t count)
{
	char *out = buffer + COMMAS_SIZE - 1;

	*out = '\0';
	for (int digits = 0; count || !digits; digits++, count /= 10) {
		if (digits && digits % 3 == 0)
			*--out = ',';
		*--out = (char)('0' + count % 10);
	}
	return out;
}
