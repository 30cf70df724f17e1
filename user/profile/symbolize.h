/* SPDX-License-Identifier: GPL-2.0 */
/* Looks on this machine for the names of a profile's locations. */
#ifndef SEP_PROFILE_NAMES_H
#define SEP_PROFILE_NAMES_H

#include "profile/profile.h"
#include "symbols/lookup.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

struct namer {
	/* The run is long over: the machine may have rebooted, or loaded other kernel modules. */
	bool late;
	/* Only functions are wanted, and soon: no DWARF is read and nothing is downloaded. */
	bool no_lines;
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

/*
 * Names each module for which more can be found than @profile has. The rows go
 * to @writer, or else into @profile. Returns the number of those modules.
 */
size_t names_improve(struct profile *profile, struct tb7_writer *writer, const struct namer *namer);

/* Adds to @profile, not to its file, what an unfinished one lacks and what @search_dirs supply. */
void names_complete(struct profile *profile, const char *const *search_dirs);

/* The functions and lines at any @offsets, ascending, of a module. End with lookup_free(). */
void names_look_up(struct lookup *lookup, const struct profile *profile, uint32_t module,
		   const uint64_t *offsets, size_t count, const char *const *search_dirs);

#endif
