/* SPDX-License-Identifier: GPL-2.0 */
/* The ELF files anywhere below the folders that the user named. */
#ifndef SEP_SYMBOLS_SEARCH_DIRS_H
#define SEP_SYMBOLS_SEARCH_DIRS_H

#include "base/array.h"
#include "base/error.h"

struct search_dirs_entry {
	char *path, *build_id;
};

TAGGED_ARRAY(search_dirs_entries, struct search_dirs_entry);

/* @dirs ends in NULL, or is NULL. A usage error if one cannot be read. */
int search_dirs_check(const char *const *dirs, struct error *err);
/* The folders are walked once, and the list is kept. */
struct search_dirs_entries search_dirs_list(const char *const *dirs);

#endif
