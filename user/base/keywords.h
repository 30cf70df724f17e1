/* SPDX-License-Identifier: GPL-2.0 */
/* The names in a table, as the values that a user may give. Letter case does not matter. */
#ifndef SEP_BASE_KEYWORDS_H
#define SEP_BASE_KEYWORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct keywords {
	const char *what;	/* "engine", for messages */
	const void *rows;	/* each begins with its name, which is NULL in the last */
	size_t row_size;
};

#define KEYWORDS_OF(what, table)	{ what, table, sizeof((table)[0]) }
#define KEYWORDS(what, ...)		KEYWORDS_OF(what, ((const char *[]){ __VA_ARGS__, NULL }))

/* The index of the row called @name, or 0 if that is NULL. An unknown one is STATUS_USAGE. */
int keywords_find(const struct keywords *keywords, const char *name, struct error *err);
/* The same, without the message. */
int keywords_index(const struct keywords *keywords, const char *name);

/* Whether @typed is @name, but for letter case, white space around it, and _ or a space for -. */
bool keyword_is(const char *name, const char *typed);
/* The more, the likelier it is that @typed was meant to be @name; 0 if it is not like it. */
unsigned int keyword_likeness(const char *name, const char *typed);

/* "one, two or three", to be freed. */
char *keywords_join(const struct keywords *keywords);

#endif
