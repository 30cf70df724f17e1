/* SPDX-License-Identifier: GPL-2.0 */
/* Shortens a text to a column, keeping what tells it from its neighbours. */
#ifndef SEP_OUTPUT_ABRIDGE_H
#define SEP_OUTPUT_ABRIDGE_H

#include <stdbool.h>
#include <stddef.h>

#define ELLIPSIS "..."

/*
 * To be freed. A final ":12", " (12)" or " (file.c:12)" stays if it can. If @text has a @function,
 * the arguments and then the outer scopes of that go first. @room is at least 4.
 */
char *abridge(const char *text, size_t room, bool function);

#endif
