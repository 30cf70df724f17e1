// SPDX-License-Identifier: GPL-2.0
#include "base/choices.h"

#include <fnmatch.h>

#include "base/text.h"

void choices_add(struct choices *choices, const char *text)
{
	if (!text[0] || choices->more)
		return;
	for (size_t i = 0; i < choices->count; i++) {
		if (!strcmp(choices->items[i], text))
			return;
	}
	if (choices->count == CHOICES_SHOWN)
		choices->more = true;
	else
		choices->items[choices->count++] = xstrdup(text);
}

char *choices_join(struct choices *choices)
{
	char *text = xstrdup(choices->count ? "" : "none");

	for (size_t i = 0; i < choices->count; i++) {
		bool last = i + 1 == choices->count && !choices->more;

		text = reconcat(text, text, !i ? "" : last ? " and " : ", ",
				quoted(choices->items[i]), NULL);
		free(choices->items[i]);
	}
	if (choices->more)
		text = reconcat(text, text, " and others", NULL);
	*choices = (struct choices){};
	return text;
}

bool name_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || (strpbrk(pattern, "*?") && !fnmatch(pattern, name, 0));
}
