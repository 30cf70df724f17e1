// SPDX-License-Identifier: GPL-2.0
#include "base/ranges.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define BLANKS " \t\r\n"

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	*text += strspn(*text, BLANKS);
	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 10);
	*text = end + strspn(end, BLANKS);
	return *number <= UINT32_MAX;
}

static int compare_ranges(const void *a, const void *b)
{
	return compare_u64(((const struct number_range *)a)->first,
			   ((const struct number_range *)b)->first);
}

bool ranges_parse(struct ranges *ranges, const char *text)
{
	struct ranges __autofree typed = {};

	do {
		struct number_range range;

		if (!take_number(&text, &range.first))
			return false;
		range.last = range.first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &range.last) || range.last < range.first)
				return false;
		}
		*array_push(&typed) = range;
	} while (*text++ == ',');
	if (text[-1])
		return false;
	array_sort(typed.items, typed.count, sizeof(*typed.items), compare_ranges);
	array_for_each(range, &typed)
		ranges_append(ranges, range->first, range->last);
	return true;
}

void ranges_append(struct ranges *ranges, uint64_t first, uint64_t last)
{
	struct number_range *newest = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

	if (newest && first <= newest->last + 1)
		newest->last = MAX(newest->last, last);
	else
		*array_push(ranges) = (struct number_range){ first, last };
}

bool ranges_have(const struct ranges *ranges, uint64_t number)
{
	size_t index = partition_point(i, ranges->count, ranges->items[i].last < number);

	return index < ranges->count && ranges->items[index].first <= number;
}

uint64_t ranges_count(const struct ranges *ranges)
{
	uint64_t count = 0;

	array_for_each(range, ranges)
		count += range->last - range->first + 1;
	return count;
}

char *ranges_text(const struct ranges *ranges, size_t most)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		xmalloc_failed(0);
	for (size_t i = 0; i < MIN(ranges->count, most); i++) {
		fprintf(out, "%s%" PRIu64, i ? "," : "", ranges->items[i].first);
		if (ranges->items[i].last > ranges->items[i].first)
			fprintf(out, "-%" PRIu64, ranges->items[i].last);
	}
	if (ranges->count > most)
		fputs(",...", out);
	if (fclose(out))
		xmalloc_failed(0);
	return text;
}
