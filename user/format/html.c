// SPDX-License-Identifier: GPL-2.0
#include "format/html.h"

#include "base/text.h"
#include "base/util.h"

static void put_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			putc(*text, out);
	}
}

void html_write_text(FILE *out, const char *title, const char *text)
{
	char __autofree *shown = text_escape(title);

	fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	      "<meta name=\"color-scheme\" content=\"light dark\">\n<title>", out);
	put_escaped(out, shown);
	fputs("</title>\n<h1>", out);
	put_escaped(out, shown);
	fputs("</h1>\n<pre>\n", out);
	put_escaped(out, text);
	fputs("</pre>\n</html>\n", out);
}
