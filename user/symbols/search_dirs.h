/* SPDX-License-Identifier: GPL-2.0 */
/* The ELF files anywhere below the folders that the user named. */
#ifndef SEP_SYMBOLS_CATALOG_H
#define SEP_SYMBOLS_CATALOG_H

#include <stddef.h>

#include "base/error.h"

struct catalog_entry {
	char *path, *build_id;
};

/* @dirs ends in NULL, or is NULL. A usage error if one cannot be read. */
int catalog_check(const char *const *dirs, struct error *err);
/* The folders are walked once, and the list is kept. */
const struct catalog_entry *catalog_list(const char *const *dirs, size_t *count);

#endif
