/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a merge the files of a command line, one at a time and as often as it asks. */
#ifndef SEP_CLI_OPEN_SEVERAL_H
#define SEP_CLI_OPEN_SEVERAL_H

#include <stddef.h>

#include "base/error.h"

struct several {
	const char *const *names;
	size_t count;
	const char *const *search_dirs;
	/* A descriptor of a .tb7 file, or -1. It sets *@path, to be freed, in either case. */
	int (*open)(const void *context, const char *name, char **path, struct error *err);
	const void *context;
};

/* A descriptor of the merged file, or -1. *@path, to be freed, is that of the first in it. */
int several_merge(const struct several *several, char **path, struct error *err);

#endif
