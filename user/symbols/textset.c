// SPDX-License-Identifier: GPL-2.0
#include "symbols/textset.h"

#include <search.h>
#include <stdlib.h>

#include "base/util.h"

struct member {
	const char *text;
	uint32_t number;
};

static int compare_texts(const void *left, const void *right)
{
	return strcmp(((const struct member *)left)->text, ((const struct member *)right)->text);
}

uint32_t *textset_number(struct textset *set, const char *text)
{
	struct member key = { .text = text };
	struct member **entry = tsearch(&key, &set->tree, compare_texts);
	size_t size = strlen(text) + 1;

	if (!entry)
		xmalloc_failed(sizeof(key));
	if (*entry == &key) {
		*entry = xcalloc(1, sizeof(key) + size);
		(*entry)->text = memcpy(*entry + 1, text, size);
	}
	return &(*entry)->number;
}

void textset_free(struct textset *set)
{
	tdestroy(set->tree, free);
}
