/* SPDX-License-Identifier: GPL-2.0 */
/* Helpers for jansson: values from a file, which may be invalid UTF-8 or too large. */
#ifndef SEP_FORMAT_JSON_H
#define SEP_FORMAT_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Bytes that are not UTF-8 become the four characters \xNN. */
json_t *json_of_text(const char *text);
/* With control characters escaped too, as a terminal is shown it. */
json_t *json_of_escaped(const char *text);
/* null for "". */
json_t *json_of_optional(const char *text);
json_t *json_of_count(uint64_t count);
/* @share, from 0 to 1, as a percentage. */
json_t *json_of_share(double share);

/* Appends to @list what json_pack() makes of the other arguments. */
#define json_append(list, ...) json_array_append_new(list, json_pack(__VA_ARGS__))

static inline const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static inline uint64_t count_at(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static inline double real_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* Writes @value in ASCII, on one line if @indent is 0, and drops the reference to it. */
void json_print(json_t *value, int indent, FILE *out);

#endif
