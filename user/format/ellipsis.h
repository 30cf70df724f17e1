/* SPDX-License-Identifier: GPL-2.0 */
/* Shortens a text to a column, keeping what tells it from its neighbours. */
#ifndef SEP_FORMAT_ELLIPSIS_H
#define SEP_FORMAT_ELLIPSIS_H

#include "symbols/name_shorten.h"

enum text_kind {
	TEXT_PLAIN,
	TEXT_FUNCTION,		/* loses its arguments first, and then its outer scopes */
	TEXT_SCRIPT_FUNCTION,	/* loses its outer scopes, which end in dots */
};

/*
 * To be freed. A final ":12", " (12)" or " (file.c:12)" is kept if it fits. @room is at least 4. A
 * function stays distinct from the others of @names, which plain text does not need.
 */
char *ellipsize(const char *text, size_t room, enum text_kind kind, struct name_set *names);

#endif
