// SPDX-License-Identifier: GPL-2.0
#include "output/sheet.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <wchar.h>

#include "base/text.h"

#define GUTTER		2
/* A longer cell pushes the rest of its own row aside, and no other. */
#define MAX_WIDTH	48

static size_t character_width(uint32_t code)
{
	static locale_t utf8;
	locale_t before;
	int width;

	if (code < 0x80)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	before = uselocale(utf8);
	width = wcwidth((wchar_t)code);
	uselocale(before);
	return width < 0 ? 1 : (size_t)width;
}

static size_t text_width(const char *text)
{
	size_t width = 0;
	uint32_t code;

	while (*text) {
		text += utf8_decode(text, &code) ?: 1;
		width += character_width(code);
	}
	return width;
}

static void put_aligned(struct sheet *sheet, const char *text, bool right)
{
	size_t width = text_width(text), *widest, spare;

	if (sheet->column == sheet->widths.count)
		*array_push(&sheet->widths) = 0;
	widest = &sheet->widths.items[sheet->column++];
	if (!sheet->out) {
		if (width > *widest && width <= MAX_WIDTH)
			*widest = width;
		return;
	}
	spare = *widest > width ? *widest - width : 0;
	sheet->owed += right ? spare : 0;
	if (text[0]) {
		fprintf(sheet->out, "%*s%s", (int)sheet->owed, "", text);
		sheet->owed = 0;
	}
	sheet->owed += GUTTER + (right ? 0 : spare);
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

static void put_text(struct sheet *sheet, const char *text, bool right)
{
	char *escaped = text_escape(text);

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

void sheet_title(struct sheet *sheet, const char *text)
{
	put_text(sheet, text, true);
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
	sheet->owed = 0;
}

void sheet_free(struct sheet *sheet)
{
	free(sheet->widths.items);
}

void sheet_write(FILE *out, bool csv, void (*fill)(struct sheet *sheet, void *context),
		 void *context)
{
	struct sheet sheet = { .csv = csv };

	if (!csv)
		fill(&sheet, context);
	sheet.out = out;
	fill(&sheet, context);
	sheet_free(&sheet);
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
