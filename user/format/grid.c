// SPDX-License-Identifier: GPL-2.0
#include "output/sheet.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/text.h"
#include "output/abridge.h"

#define GUTTER		2
/* A longer cell pushes the rest of its own row aside, and no other. */
#define MAX_WIDTH	48
/* On a terminal: what other texts can shrink to, what the last would like and what it must have. */
#define NARROWEST	9
#define LAST_WIDTH	28
#define SHORTEST	4
#define NOTE_INDENT	10

static const char *const styles[] = {
	[SHEET_BOLD] = "\033[1m",
	[SHEET_WARM] = "\033[33m",
	[SHEET_HOT] = "\033[31m",
};

static void emit(struct sheet *sheet, const char *text, size_t size)
{
	const char *style = sheet->terminal.colour ? styles[sheet->style] : NULL;

	if (!size)
		return;
	fprintf(sheet->out, "%*s%s%.*s%s", (int)sheet->owed, "", style ?: "", (int)size, text,
		style ? "\033[m" : "");
	sheet->owed = 0;
}

static void emit_wrapped(struct sheet *sheet, const char *text, size_t room)
{
	size_t bullet = strncmp(text, "- ", 2) == 0 ? 2 : 0;

	for (size_t indent = 0;; indent = bullet) {
		size_t size = terminal_fit(text, room - indent);
		const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;

		if (space && space > text)
			size = (size_t)(space - text);
		emit(sheet, text, size);
		text += size + strspn(text + size, " ");
		if (!*text)
			return;
		putc('\n', sheet->out);
		sheet->owed = sheet->position + bullet;
	}
}

/* Returns the width of what it wrote. */
static size_t emit_shortened(struct sheet *sheet, const char *text, size_t room)
{
	char *part = abridge(text, room, sheet->function);
	size_t width = terminal_width(part);

	emit(sheet, part, strlen(part));
	free(part);
	return width;
}

/* The columns of texts but the last give way, the widest first, until that has its room. */
static size_t widest_text(const struct sheet *sheet)
{
	size_t most = MAX_WIDTH;

	for (; most > NARROWEST; most--) {
		size_t total = 0;

		for (size_t i = 0; i < sheet->widths.count; i++) {
			const struct sheet_width *width = &sheet->widths.items[i];
			size_t limit = i + 1 < sheet->widths.count ? most : LAST_WIDTH;

			total += (width->right ? width->size : MIN(width->size, limit)) + GUTTER;
		}
		if (total <= sheet->terminal.columns + GUTTER)
			break;
	}
	return most;
}

bool sheet_fits(const struct sheet *sheet)
{
	return !sheet->terminal.columns || widest_text(sheet) > NARROWEST;
}

static void measure(struct sheet *sheet, size_t width, bool right)
{
	struct sheet_width *widest = &sheet->widths.items[sheet->column - 1];

	if (sheet->terminal.columns)
		width = MIN(width, MAX_WIDTH);
	if (width > widest->size && width <= MAX_WIDTH)
		widest->size = width;
	widest->right |= right;
}

static void put_aligned(struct sheet *sheet, const char *text, bool right)
{
	size_t width = terminal_width(text), columns = sheet->terminal.columns, size;
	size_t room = SIZE_MAX;
	bool last;

	if (sheet->column == sheet->widths.count)
		*array_push(&sheet->widths) = (struct sheet_width){};
	size = sheet->widths.items[sheet->column++].size;
	if (!sheet->out) {
		measure(sheet, width, right);
		return;
	}
	last = sheet->column == sheet->widths.count;
	if (columns && !right && last)
		room = MAX(columns - MIN(columns, sheet->position), SHORTEST);
	else if (columns && !sheet->widths.items[sheet->column - 1].right)
		size = MIN(size, room = widest_text(sheet));
	if (right && size > width)
		sheet->owed += size - width;
	if (width <= room)
		emit(sheet, text, strlen(text));
	else if (last && sheet->wrap)
		emit_wrapped(sheet, text, room);
	else
		width = emit_shortened(sheet, text, room);
	sheet->owed += GUTTER + (!right && size > width ? size - width : 0);
	sheet->position += GUTTER + MAX(size, width);
}

/* A spreadsheet runs a cell that begins like a formula, quoted or not; an apostrophe stops it. */
static void put_csv(struct sheet *sheet, const char *text, bool number)
{
	char first = text[strspn(text, " ")];
	bool formula = !number && first && strchr("=+-@", first);
	bool quote = formula || strpbrk(text, ",;\"");

	if (sheet->column++)
		putc(',', sheet->out);
	if (!quote) {
		fputs(text, sheet->out);
		return;
	}
	fputs(formula ? "\"'" : "\"", sheet->out);
	for (; *text; text++) {
		if (*text == '"')
			putc('"', sheet->out);
		putc(*text, sheet->out);
	}
	putc('"', sheet->out);
}

/* The names of events begin alike, so it is their ends that a terminal keeps. */
static void shorten_title(char *title, size_t room)
{
	size_t width = terminal_width(title);
	const char *rest;

	if (width <= room)
		return;
	rest = title + terminal_fit(title, width - room + strlen(ELLIPSIS) + 1);
	memmove(mempcpy(title, ELLIPSIS, strlen(ELLIPSIS)), rest, strlen(rest) + 1);
}

static void put_text(struct sheet *sheet, const char *text, bool right)
{
	char *escaped = text_escape(text);

	if (right && !sheet->csv && sheet->terminal.columns)
		shorten_title(escaped, MIN(sheet->terminal.columns / 3, MAX_WIDTH));
	if (sheet->csv)
		put_csv(sheet, escaped, false);
	else
		put_aligned(sheet, escaped, right);
	free(escaped);
}

void sheet_text(struct sheet *sheet, const char *text)
{
	put_text(sheet, text, false);
}

void sheet_heading(struct sheet *sheet, const char *text)
{
	sheet->style = SHEET_BOLD;
	put_text(sheet, text, false);
	sheet->style = SHEET_PLAIN;
}

void sheet_title(struct sheet *sheet, const char *text)
{
	sheet->style = SHEET_BOLD;
	put_text(sheet, text, true);
	sheet->style = SHEET_PLAIN;
}

void sheet_number(struct sheet *sheet, const char *format, ...)
{
	char text[64];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (sheet->csv)
		put_csv(sheet, text, true);
	else
		put_aligned(sheet, text, true);
}

void sheet_count(struct sheet *sheet, uint64_t count)
{
	if (sheet->csv)
		sheet_number(sheet, "%" PRIu64, count);
	else
		put_aligned(sheet, with_commas(count), true);
}

void sheet_end_row(struct sheet *sheet)
{
	if (sheet->out)
		putc('\n', sheet->out);
	sheet->column = 0;
	sheet->position = 0;
	sheet->owed = 0;
}

void sheet_note(struct sheet *sheet, const char *text)
{
	char *escaped = text_escape(text);

	sheet_end_row(sheet);
	sheet->owed = NOTE_INDENT;
	sheet->position = NOTE_INDENT;
	emit_wrapped(sheet, escaped,
		     sheet->terminal.columns ? sheet->terminal.columns - NOTE_INDENT : SIZE_MAX);
	free(escaped);
}

void sheet_free(struct sheet *sheet)
{
	free(sheet->widths.items);
}

void sheet_write(FILE *out, bool csv, void (*fill)(struct sheet *sheet, void *context),
		 void *context)
{
	struct sheet sheet = { .csv = csv, .terminal = terminal_of(out), .wrap = true };

	if (!csv)
		fill(&sheet, context);
	sheet.out = out;
	fill(&sheet, context);
	sheet_free(&sheet);
}

static void fill_paragraph(struct sheet *sheet, void *text)
{
	sheet_text(sheet, text);
	sheet_end_row(sheet);
}

void sheet_paragraph(FILE *out, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	sheet_write(out, false, fill_paragraph, text);
	free(text);
}

const char *with_commas(uint64_t count)
{
	static char results[8][sizeof("18,446,744,073,709,551,615")];
	static unsigned int next;
	char *out = results[next++ % ARRAY_SIZE(results)] + sizeof(results[0]) - 1;

	for (int digits = 0; count || !digits; digits++, count /= 10) {
		if (digits && digits % 3 == 0)
			*--out = ',';
		*--out = (char)('0' + count % 10);
	}
	return out;
}
