/* SPDX-License-Identifier: GPL-2.0 */
/* Paths of files that need not exist. What is returned is to be freed. */
#ifndef SEP_SYS_PATHS_H
#define SEP_SYS_PATHS_H

#include <stdbool.h>
#include <sys/types.h>

/* True for a dangling symbolic link too. */
bool path_exists(const char *path);
/* A regular file, or a link to one. */
bool path_is_file(const char *path);
/* Whether both exist, and @path was written later. */
bool path_is_newer(const char *path, const char *other);
/* The path of @name in the folder of @path. */
char *path_sibling(const char *path, const char *name);
/* From the root, and without links in the folders that exist. */
char *path_absolute(const char *path);
/* @stem + @separator + N + @ending, with the least N that is free. N has at least @digits. */
char *path_first_free(const char *stem, const char *separator, int digits, const char *ending);
/* The folder above this program's: a build tree, or the PREFIX of an installation. */
char *path_install_prefix(void);
/* Creates the folders that lead to @path, as far as that is possible. */
void path_make_folders(const char *path, mode_t mode);

#endif
