/* SPDX-License-Identifier: GPL-2.0 */
/* What jansson needs to take a file's values, whatever they are. */
#ifndef SEP_OUTPUT_JSON_H
#define SEP_OUTPUT_JSON_H

#include <jansson.h>
#include <stdio.h>

#include "profile/profile.h"

/* Bytes that are not UTF-8 become the four characters \xNN. */
json_t *json_of_text(const char *text);
/* null for "". */
json_t *json_of_optional(const char *text);
json_t *json_of_count(uint64_t count);
/* A percentage, from a part of 1. */
json_t *json_of_share(double share);
json_t *json_of_mark(const struct profile *profile, const struct tb7_moment *mark);

/* Writes @value in ASCII, on one line if @indent is 0, and drops the reference to it. */
void json_print(json_t *value, int indent, FILE *out);

#endif
