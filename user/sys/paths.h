/* SPDX-License-Identifier: GPL-2.0 */
/* Paths of files that need not exist. What is returned is to be freed. */
#ifndef SEP_COLLECT_PATHS_H
#define SEP_COLLECT_PATHS_H

#include <stdbool.h>

/* A dangling link does too. */
bool path_exists(const char *path);
/* A regular file, or a link to one. */
bool path_is_file(const char *path);
/* The path of @name in the folder of @path. */
char *path_sibling(const char *path, const char *name);
/* From the root, and without links in the folders that exist. */
char *path_absolute(const char *path);
/* @stem, @joint, the first number of at least @digits that makes a new path, and @ending. */
char *path_first_free(const char *stem, const char *joint, int digits, const char *ending);
/* Creates the folders that lead to @path, as far as that is possible. */
void path_make_folders(const char *path);

#endif
