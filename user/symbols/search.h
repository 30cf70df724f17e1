/* SPDX-License-Identifier: GPL-2.0 */
/* Looks for a module's file and its debug files. None is accepted by its name alone. */
#ifndef SEP_SYMBOLS_SEARCH_H
#define SEP_SYMBOLS_SEARCH_H

#include "symbols/debuginfod.h"
#include "symbols/elf.h"
#include "symbols/mapped_path.h"
#include "tb7/format.h"

struct search_scope {
	const char *const *dirs;	/* ends in NULL, or is NULL */
	struct downloads downloads;	/* only a sandbox may have them enabled */
};

struct found_file {
	int fd;				/* -1 if there is none */
	struct image image;		/* blank if it is not ELF */
	struct binary_stamp stamp;
	char *path;
};

/* The module's own contents, or the same build with more or less stripped. @held_fd may be -1. */
struct found_file search_binary(struct search_scope *scope, const struct tb7_module *module,
				int held_fd);
/* A file of the same build that has DWARF or, failing that, symbols. These two need a sandbox. */
struct found_file search_debug(struct search_scope *scope, const struct tb7_module *module,
			       const struct found_file *binary);
/* The file that dwz moved a part of @debug's DWARF to. False if it needs one that is missing. */
bool search_supplement(struct search_scope *scope, const struct tb7_module *module,
		       const struct found_file *debug, struct found_file *supplement);

/* Takes over @image, or returns false. */
typedef bool split_file_fn(void *context, const struct image *image, const char *path);

/*
 * Visits each file that may have the split units that were written to @paths: a package, or a file
 * of a unit's name. Only a unit's ID can tell, so the caller must check that. It needs a sandbox.
 */
void search_split(struct search_scope *scope, const struct tb7_module *module,
		  const struct found_file *debug, char *const *paths, split_file_fn *visit,
		  void *context);

#endif
