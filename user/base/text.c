// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

#include "base/varargs.h"

size_t utf8_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool is_harmless(uint32_t code)
{
	if (code < 0x20 || (code >= 0x7f && code < 0xa0))
		return false;
	/* Line separators, and the embeddings, overrides and isolates of bidirectional text. */
	return !(code >= 0x2028 && code <= 0x202e) && !(code >= 0x2066 && code <= 0x2069);
}

static char *escape(const char *text, bool keep_newlines)
{
	char *copy = xmalloc(4 * strlen(text) + 1), *out = copy;

	while (*text) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (length && (is_harmless(code) || (keep_newlines && code == '\n'))) {
			out = mempcpy(out, text, length);
			text += length;
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
	*out = '\0';
	return copy;
}

char *text_escape(const char *text)
{
	return escape(text, false);
}

char *text_escape_lines(const char *text)
{
	return escape(text, true);
}

void text_append(char **text, const char *separator, const char *format, ...)
{
	char __autofree *more = format_varargs(format);

	*text = reconcat(*text, *text ?: "", *text ? separator : "", more, NULL);
}

char *text_for_shell(const char *text)
{
	char *word = xmalloc(4 * strlen(text) + sizeof("''")), *end = stpcpy(word, "'");

	for (; *text; text++)
		end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
	stpcpy(end, "'");
	return word;
}

char *text_quote(char buffer[QUOTED_SIZE], const char *text)
{
	int errnum = errno;
	char __autofree *escaped = text_escape(text);
	int length = (int)strnlen(escaped, QUOTED_MAX);

	while ((escaped[length] & 0xc0) == 0x80)
		length--;
	snprintf(buffer, QUOTED_SIZE, "'%.*s%s'", length, escaped, escaped[length] ? "..." : "");
	errno = errnum;
	return buffer;
}
