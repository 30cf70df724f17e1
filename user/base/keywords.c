// SPDX-License-Identifier: GPL-2.0
#include "base/keywords.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "base/distance.h"
#include "base/text.h"
#include "base/util.h"

#define BLANKS		" \t\r\n"
#define LONGEST_NAME	48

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

static int folded(char letter)
{
	return letter == '_' || letter == ' ' ? '-' : tolower((unsigned char)letter);
}

bool keyword_is(const char *name, const char *typed)
{
	for (typed += strspn(typed, BLANKS); *name; name++, typed++)
		if (folded(*name) != folded(*typed))
			return false;
	return !typed[strspn(typed, BLANKS)];
}

/* As "res-dir" and "res" do "result-dir". */
static bool abbreviates(const char *typed, const char *name)
{
	for (; *typed; typed++, name++) {
		if (folded(*typed) == '-')
			name = strchrnul(name, '-');
		if (folded(*typed) != folded(*name))
			return false;
	}
	return true;
}

unsigned int keyword_likeness(const char *name, const char *typed)
{
	size_t length = strlen(typed), whole = strlen(name), edits;

	if (length < 3 || length > LONGEST_NAME || whole > LONGEST_NAME)
		return 0;
	edits = edit_distance(name, typed, 2);
	if (edits <= 1)
		return 5 - (unsigned int)edits;
	if (abbreviates(typed, name))
		return 3;
	if (edits == 2 && length >= 6)
		return 2;
	/* As "freq" is to "frequency", and "target-pid" to "pid". */
	return (whole >= 3 && !strncasecmp(typed, name, whole)) ||
	       (whole > length && name[whole - length - 1] == '-' &&
		keyword_is(name + whole - length, typed));
}

int keywords_index(const struct keywords *keywords, const char *name)
{
	for (int i = 0; name_at(keywords, i); i++)
		if (!name || keyword_is(name_at(keywords, i), name))
			return i;
	return -1;
}

int keywords_find(const struct keywords *keywords, const char *name, struct error *err)
{
	int index = keywords_index(keywords, name);
	char __autofree *list = NULL;
	const char *nearest = NULL;
	unsigned int best = 0;

	if (index >= 0)
		return index;
	for (size_t i = 0; name_at(keywords, i); i++) {
		unsigned int likeness = keyword_likeness(name_at(keywords, i), name);

		if (likeness > best)
			nearest = name_at(keywords, i);
		best = MAX(best, likeness);
	}
	list = keywords_join(keywords);
	return error_set(err, STATUS_USAGE, "unknown %s %s. %s%s%sChoose %s.", keywords->what,
			 quoted(name), nearest ? "Did you mean " : "", nearest ?: "",
			 nearest ? "? " : "", list);
}
