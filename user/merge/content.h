/* SPDX-License-Identifier: GPL-2.0 */
/* Tells rows apart by what they hold, without keeping them. */
#ifndef SEP_MERGE_CONTENT_H
#define SEP_MERGE_CONTENT_H

#include <xxhash.h>

#include "base/idmap.h"
#include "tb7/table.h"

static inline uint64_t content_of_text(const char *text)
{
	return text[0] ? XXH3_64bits(text, strlen(text)) : 0;
}

static inline struct idmap_key content_of(const void *data, size_t size)
{
	XXH128_hash_t hash = XXH3_128bits(data, size);

	return (struct idmap_key){ hash.low64, hash.high64 };
}

/* Of all the columns of @row, and of @more. */
static inline struct idmap_key content_of_row(enum tb7_table_kind kind, const void *row,
					      uint64_t more)
{
	const struct tb7_schema *schema = &tb7_schemas[kind];
	const union tb7_cell *cells = row;
	uint64_t words[TB7_MAX_COLUMNS + 1] = { more };

	for (unsigned int i = 0; i < schema->nr_columns; i++)
		words[i + 1] = schema->encodings[i] == TB7_TEXT ? content_of_text(cells[i].text) :
								  cells[i].number;
	return content_of(words, (schema->nr_columns + 1) * sizeof(*words));
}

/* Sets *@number to that of @key in @map, and says whether it is new there. */
static inline bool content_add(struct idmap *map, struct idmap_key key, uint32_t *number)
{
	size_t known = map->keys.count;

	*number = idmap_get(map, key.first, key.second);
	return *number == known;
}

#endif
