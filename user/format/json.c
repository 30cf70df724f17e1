// SPDX-License-Identifier: GPL-2.0
#include "output/json.h"

#include <math.h>

#include "base/text.h"
#include "base/util.h"

json_t *json_of_text(const char *text)
{
	json_t *value = json_string(text);
	char *copy, *out;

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
	value = json_stringn(copy, (size_t)(out - copy));
	free(copy);
	return value;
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

json_t *json_of_mark(const struct profile *profile, const struct tb7_moment *mark)
{
	return json_pack("{s:f,s:o}", "time", profile_seconds(profile, mark->time),
			 "text", json_of_text(mark->text));
}

void json_print(json_t *value, int indent, FILE *out)
{
	char *text = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15) |
				       JSON_INDENT(indent) | JSON_ENCODE_ANY);
	const char *at = text, *del;

	if (!text)
		xmalloc_failed(0);
	/* The one control character that JSON lets through. */
	for (; (del = strchr(at, 0x7f)); at = del + 1)
		fprintf(out, "%.*s\\u007F", (int)(del - at), at);
	fputs(at, out);
	free(text);
	json_decref(value);
}
