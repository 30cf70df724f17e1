/* SPDX-License-Identifier: GPL-2.0 */
/* Shortens a text to a column, keeping what tells it from its neighbours. */
#ifndef SEP_FORMAT_ELLIPSIS_H
#define SEP_FORMAT_ELLIPSIS_H

#include <stdbool.h>
#include <stddef.h>

#define ELLIPSIS "..."

/*
 * To be freed. A final ":12", " (12)" or " (file.c:12)" is kept if it fits. With @function, the
 * arguments are dropped first and then the outer scopes. @room is at least 4.
 */
char *ellipsize(const char *text, size_t room, bool function);

#endif
