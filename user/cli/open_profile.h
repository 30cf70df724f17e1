/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the files that a report or an export names, with the command line's filters. */
#ifndef SEP_CLI_OPEN_PROFILE_H
#define SEP_CLI_OPEN_PROFILE_H

#include "cli/options.h"
#include "profile/filter_stacks.h"

struct reading {
	struct profile *profile;	/* with the filters set */
	char *path;			/* of the first file */
	int fd;
};

/*
 * The path of the result called @name, to be freed: NAME.tb7, or NAME/result.tb7, or else NAME
 * itself, which is tried last because it is often the profiled program; but first if it is a
 * recording of perf's. With no @name it is the newest .tb7 file here, or NULL.
 */
char *reading_find_path(const char *name);

/* With no @paths it opens the newest file here; several are merged. Close it even if this fails. */
int reading_open(struct reading *reading, const struct options *options, const char *const *paths,
		 size_t count, struct error *err);
void reading_close(struct reading *reading);

/* The names of -focus and -ignore. */
struct stack_request reading_stack_request(const struct options *options);

#endif
