// SPDX-License-Identifier: GPL-2.0
#include "base/terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/text.h"
#include "base/util.h"

#define FEWEST_COLUMNS 40

struct terminal terminal_of(FILE *out)
{
	const char *term = getenv("TERM") ?: "dumb", *no_colour = getenv("NO_COLOR") ?: "";
	struct winsize size;

	if (ioctl(fileno(out), TIOCGWINSZ, &size))
		return (struct terminal){};
	return (struct terminal){
		.columns = size.ws_col ? MAX(size.ws_col, FEWEST_COLUMNS) : 80,
		.lines = size.ws_row ?: 24,
		.colour = !no_colour[0] && strcmp(term, "dumb") != 0,
	};
}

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

size_t terminal_width(const char *text)
{
	size_t width = 0;
	uint32_t code;

	while (*text) {
		text += utf8_decode(text, &code) ?: 1;
		width += character_width(code);
	}
	return width;
}

size_t terminal_fit(const char *text, size_t columns)
{
	size_t size = 0;

	while (text[size]) {
		uint32_t code;
		size_t length = utf8_decode(text + size, &code) ?: 1, width = character_width(code);

		if (width > columns)
			break;
		columns -= width;
		size += length;
	}
	return size;
}
