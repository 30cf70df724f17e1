// SPDX-License-Identifier: GPL-2.0
#include "format/json.h"

#include <math.h>

#include "base/text.h"
#include "base/util.h"

json_t *json_of_text(const char *text)
{
	json_t *value = json_string(text);
	char __autofree *copy = NULL;
	char *out;

	if (value)
		return value;
	copy = xmalloc(4 * strlen(text) + 1);
	for (out = copy; *text;) {
		uint32_t code;
		size_t length = utf8_decode(text, &code);

		if (length)
			out = mempcpy(out, text, length);
		else
			out += sprintf(out, "\\x%02x", (unsigned char)*text);
		text += length ?: 1;
	}
	return json_stringn(copy, (size_t)(out - copy));
}

json_t *json_of_escaped(const char *text)
{
	char __autofree *escaped = text_escape(text);

	return json_of_text(escaped);
}

json_t *json_of_optional(const char *text)
{
	return text[0] ? json_of_text(text) : json_null();
}

json_t *json_of_count(uint64_t count)
{
	return json_integer(count < INT64_MAX ? (json_int_t)count : INT64_MAX);
}

json_t *json_of_share(double share)
{
	return json_real(round(1e4 * share) / 100);
}

void json_print(json_t *value, int indent, FILE *out)
{
	char __autofree *text = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) |
				       JSON_INDENT(indent) | JSON_ENCODE_ANY);
	const char *at = text, *del;

	if (!text)
		xmalloc_failed(0);
	/* jansson escapes every control character but DEL. */
	for (; (del = strchr(at, 0x7f)); at = del + 1)
		fprintf(out, "%.*s\\u007F", (int)(del - at), at);
	fputs(at, out);
	json_decref(value);
}
