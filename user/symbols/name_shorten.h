/* SPDX-License-Identifier: GPL-2.0 */
/* Shortens a function's name to a text that stands for no other function. */
#ifndef SEP_SYMBOLS_NAME_SHORTEN_H
#define SEP_SYMBOLS_NAME_SHORTEN_H

#include "base/idmap.h"
#include "symbols/name_match.h"

/* The columns that a name gets where no terminal decides: in a sentence, a list or a pipe. */
#define NAME_ROOM 80

/* The names that must not be mistaken for each other. All zeroes is empty. */
struct name_set {
	/* Optional: adds the names, when one is first too long. */
	void (*fill)(struct name_set *set, void *context);
	void *context;

	ARRAY(char *) names;
	struct idmap known, asked;
	struct idmap requests;		/* a number in @asked and the room; numbers @answers */

	ARRAY(char *) answers;
	uint64_t nr_compared;
};

void name_set_add(struct name_set *set, const char *name);
void name_set_free(struct name_set *set);

/* Below, each name is from text_escape(). */
bool name_set_has(struct name_set *set, const char *name);
/* Whether @text, which is short for @name, is so for no other name. */
bool name_set_is_clear(struct name_set *set, const char *name, const char *text);

/*
 * To be freed. It loses its arguments, then its outer scopes, and then its end, but keeps what
 * differs from the others of @set. @room is at least 4.
 */
char *name_shorten(struct name_set *set, const char *name, size_t room);

#endif
