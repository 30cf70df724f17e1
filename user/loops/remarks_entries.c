// SPDX-License-Identifier: GPL-2.0
#include "loops/remarks_record.h"

#include <sys/param.h>

/* A copy that ends between two characters. */
static char *shortened(const char *text)
{
	int length = REMARK_MAX_TEXT - (int)strlen("...");

	if (strlen(text) <= REMARK_MAX_TEXT)
		return xstrdup(text);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return xasprintf("%.*s...", length, text);
}

bool record_add(struct record_entries *entries, enum entry_kind kind, uint32_t number,
		const char *function, const char *file, const char *text)
{
	if (entries->count == RECORD_MAX_ENTRIES)
		return false;
	*array_push(entries) = (struct record_entry){
		kind, number, xstrdup(function ?: ""), xstrdup(file ?: ""), shortened(text ?: ""),
	};
	return true;
}

void remark_append(char *text, const char *more, size_t length)
{
	size_t used = strlen(text);

	*(char *)mempcpy(text + used, more, MIN(length, REMARK_SIZE - 1 - used)) = '\0';
}

void record_free(struct record_entries *entries)
{
	array_for_each(entry, entries) {
		free(entry->function);
		free(entry->file);
		free(entry->text);
	}
	free(entries->items);
	*entries = (struct record_entries){};
}
