/* SPDX-License-Identifier: GPL-2.0 */
/* Looks on this machine for the names of a profile's locations. */
#ifndef SEP_PROFILE_NAMES_H
#define SEP_PROFILE_NAMES_H

#include "profile/profile.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

struct namer {
	/* The run is long over: the machine may have rebooted, or loaded other kernel modules. */
	bool late;
	/* Optional: a descriptor that was the module's file, or -1. */
	int (*held_file)(void *context, uint32_t module);
	/* Optional: in place of /proc/kallsyms. */
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	/* Optional, ending in NULL: more folders with binaries and debug files. */
	const char *const *search_dirs;
	void *context;
};

/* Queues the names for the file @fd, which @writer writes. Only the file knows every location. */
int names_append(int fd, struct tb7_writer *writer, const struct namer *namer, struct error *err);

/* Adds to @profile, and not to its file, the names that an unfinished one lacks. */
void names_complete(struct profile *profile, const char *const *search_dirs);

#endif
