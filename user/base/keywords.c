// SPDX-License-Identifier: GPL-2.0
#include "base/keywords.h"

#include <strings.h>

#include "base/text.h"
#include "base/util.h"

static const char *name_at(const struct keywords *keywords, size_t index)
{
	return *(const char *const *)((const char *)keywords->rows + index * keywords->row_size);
}

char *keywords_join(const struct keywords *keywords)
{
	char *list = xstrdup(name_at(keywords, 0));

	for (size_t i = 1; name_at(keywords, i); i++)
		list = reconcat(list, list, name_at(keywords, i + 1) ? ", " : " or ",
				name_at(keywords, i), NULL);
	return list;
}

int keywords_find(const struct keywords *keywords, const char *name, struct error *err)
{
	char __autofree *list = NULL;

	for (int i = 0; name_at(keywords, i); i++)
		if (!name || !strcasecmp(name_at(keywords, i), name))
			return i;
	list = keywords_join(keywords);
	return error_set(err, STATUS_USAGE, "unknown %s %s. Choose %s.", keywords->what,
			 quoted(name), list);
}
