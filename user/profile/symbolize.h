/* SPDX-License-Identifier: GPL-2.0 */
/* Symbolization: finds the functions and lines of a profile's locations in this machine's files. */
#ifndef SEP_PROFILE_SYMBOLIZE_H
#define SEP_PROFILE_SYMBOLIZE_H

#include "profile/profile.h"
#include "symbols/lookup.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

struct symbolizer {
	/* The run is long over: the machine may have rebooted, or loaded other kernel modules. */
	bool late;
	/* Only functions are wanted, and quickly: no DWARF is read and nothing is downloaded. */
	bool no_lines;
	/* No lines are wanted, so DWARF is read only where symbols leave a name in doubt. */
	bool names_only;
	/* Leave out the modules that have been tried before. */
	bool only_untried;
	/* Optional: a descriptor of the module's file that was opened during the run, or -1. */
	int (*held_file)(void *context, uint32_t module);
	/* Optional: in place of /proc/kallsyms. */
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	/* Optional: /proc/kallsyms, if the caller has loaded it already. It stays the caller's. */
	struct kallsyms *kallsyms;
	/* Optional, ending in NULL: more folders with binaries and debug files. */
	const char *const *search_dirs;
	void *context;
};

/* Queues symbols for the file @fd, which @writer writes. It reads the locations back from @fd. */
int symbolize_append(int fd, struct tb7_writer *writer, const struct symbolizer *symbolizer,
		     struct error *err);

/*
 * Symbolizes each module for which more can be found than @profile has. The rows go to @writer, or
 * into @profile if that is NULL. Returns the number of modules that gained symbols.
 */
size_t symbolize_again(struct profile *profile, struct tb7_writer *writer,
		       const struct symbolizer *symbolizer);

bool profile_is_of_this_boot(const struct profile *profile);

/* For a search in @search_dirs, which shows its downloads. */
struct search_scope symbolize_scope(const char *const *search_dirs);

/* The functions and lines at any @offsets, ascending, of a module. End with lookup_free(). */
void symbolize_addresses(struct lookup *lookup, const struct profile *profile, uint32_t module,
			 const uint64_t *offsets, size_t count, const char *const *search_dirs,
			 bool no_lines);

/*
 * Adds symbols to the file @fd, from which @profile was loaded, and which is open to write and
 * locked. A failure leaves it as it was. Returns the number of modules that gained some, or -1.
 */
long finalize_file(struct profile *profile, int fd, const char *path,
		   const char *const *search_dirs, struct error *err);

#endif
