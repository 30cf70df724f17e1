/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the files that a report or an export names, with the command line's filters. */
#ifndef SEP_CLI_READING_H
#define SEP_CLI_READING_H

#include "cli/options.h"
#include "profile/profile.h"

struct reading {
	struct profile *profile;	/* with the filters set */
	char *path;			/* of the first file */
	int fd;
};

/*
 * To be freed. The name that -out or -r was given will do, though it is often the program's.
 * With no @name it is the newest file here, or NULL.
 */
char *reading_find_path(const char *name);

/* With no @paths it opens the newest file here, and several are merged. */
int reading_open(struct reading *reading, const struct options *options, const char *const *paths,
		 size_t count, struct error *err);
void reading_close(struct reading *reading);

#endif
