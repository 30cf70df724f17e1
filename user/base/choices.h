/* SPDX-License-Identifier: GPL-2.0 */
/* A list of valid names, for the error message about an invalid one. */
#ifndef SEP_BASE_CHOICES_H
#define SEP_BASE_CHOICES_H

#include "base/array.h"

#define CHOICES_SHOWN 10

/* One that is all zeroes is empty. */
struct choices {
	char *items[CHOICES_SHOWN];
	size_t count;
	bool more;
};

/* An empty or repeated @text is ignored. */
void choices_add(struct choices *choices, const char *text);
/* "'a', 'b' and others", or "none", to be freed. It empties @choices. */
char *choices_join(struct choices *choices);

/* Whether @name is @pattern, or fits it if that has * or ?. */
bool name_matches(const char *pattern, const char *name);

#endif
