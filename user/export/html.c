// SPDX-License-Identifier: GPL-2.0
/* The page is fixed except for one element of JSON, so no text from a file becomes markup. */
#include "export/html.h"

__asm__(".pushsection .rodata\n"
	"viewer_shell:\n"
	"	.incbin \"viewer.html\"\n"
	"	.byte 0\n"
	".popsection\n");

extern const char viewer_shell[] __attribute__((visibility("hidden")));

/* '<' occurs only within strings. Escape it, or "</script>" could end the element. */
static int put_json(const char *text, size_t size, void *out)
{
	const char *bracket;

	while ((bracket = memchr(text, '<', size))) {
		fwrite(text, 1, (size_t)(bracket - text), out);
		fputs("\\u003c", out);
		size -= (size_t)(bracket + 1 - text);
		text = bracket + 1;
	}
	fwrite(text, 1, size, out);
	return 0;
}

int export_html(const struct export *export, struct error *err)
{
	json_auto_t *data = html_data(export, err);

	if (!data)
		return -1;
	fputs(viewer_shell, export->out);
	fputs("<script type=\"application/json\" id=\"data\">", export->out);
	json_dump_callback(data, put_json, export->out, JSON_COMPACT);
	fputs("</script>\n", export->out);
	return 0;
}
