/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of numbers such as "0-3,8", of any size. */
#ifndef SEP_BASE_RANGES_H
#define SEP_BASE_RANGES_H

#include "base/array.h"

struct number_range {
	uint64_t first, last;
};

/* Ascending, and not touching. A variable of this type can be __autofree. */
TAGGED_ARRAY(ranges, struct number_range);

/* Fills an empty @ranges. The list may be in any order, and its numbers are below 2^32. */
bool ranges_parse(struct ranges *ranges, const char *text);
/* @first is not below that of any range so far. */
void ranges_append(struct ranges *ranges, uint64_t first, uint64_t last);
bool ranges_have(const struct ranges *ranges, uint64_t number);
uint64_t ranges_count(const struct ranges *ranges);
/* To be freed. After @most ranges it ends in ",...". */
char *ranges_text(const struct ranges *ranges, size_t most);

#endif
