/* SPDX-License-Identifier: GPL-2.0 */
/* Folders whose names are patterns, such as r@@@{at}: @@@ is a number, and {at} an analysis. */
#ifndef SEP_CLI_FOLDER_PATTERN_H
#define SEP_CLI_FOLDER_PATTERN_H

#include <stdbool.h>

#include "base/error.h"

bool folder_is_numbered(const char *pattern);

/* The folder with the highest number that fits @pattern, to be freed; or NULL. */
char *folder_find_last(const char *pattern);

/*
 * Creates the folder and its parents, with the rights of whoever ran sudo, and returns its path, to
 * be freed. A numbered one is new, even if others ask at once. What stays empty is removed at exit.
 */
char *folder_create(const char *pattern, const char *analysis, struct error *err);

#endif
