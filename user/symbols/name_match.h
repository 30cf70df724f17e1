/* SPDX-License-Identifier: GPL-2.0 */
/* Whether what a user typed, or what a table printed, stands for a function's name. */
#ifndef SEP_SYMBOLS_NAME_MATCH_H
#define SEP_SYMBOLS_NAME_MATCH_H

#include "symbols/name_syntax.h"

#define ELLIPSIS	"..."
/* A name that cannot be shortened to a text of its own ends in this and digits of its hash. */
#define NAME_TAG	" #"
#define NAME_TAG_LEAST	4
#define NAME_TAG_MOST	8

/* Each allows what those before it do. Spaces never count, and dots stand for any text. */
enum name_latitude {
	MATCH_WHOLE,		/* the return type, arguments and suffixes may be left out */
	MATCH_TAIL,		/* and so may the outer scopes */
	MATCH_ANY_CASE,
	MATCH_WILDCARDS,	/* * and ?, where what follows a * is not among the arguments */
	MATCH_ANYWHERE,
};

bool name_match(const struct name_syntax *name, const char *word, enum name_latitude latitude);

/* Whether @name can be printed as @text: with dots for parts, ":12" for " (a.py:12)", or a tag. */
bool name_shortens_to(const char *name, const char *text);

/* The first @digits of the tag of @name. */
uint32_t name_tag(const char *name, size_t digits);

#endif
