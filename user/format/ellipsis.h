/* SPDX-License-Identifier: GPL-2.0 */
/* Shortens a text to a column, keeping what tells it from its neighbours. */
#ifndef SEP_FORMAT_ELLIPSIS_H
#define SEP_FORMAT_ELLIPSIS_H

#include <stddef.h>

#define ELLIPSIS "..."

enum text_kind {
	TEXT_PLAIN,
	TEXT_FUNCTION,		/* loses its arguments first, and then its outer scopes */
	TEXT_SCRIPT_FUNCTION,	/* loses its outer scopes, which end in dots */
};

/* To be freed. A final ":12", " (12)" or " (file.c:12)" is kept if it fits. @room is at least 4. */
char *ellipsize(const char *text, size_t room, enum text_kind kind);

#endif
