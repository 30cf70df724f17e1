/* SPDX-License-Identifier: GPL-2.0 */
/* What processes have mapped, and the module rows that stand for it. */
#ifndef SEP_PROFILE_FILES_H
#define SEP_PROFILE_FILES_H

#include "base/array.h"
#include "symbols/binary.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

#include <libiberty/hashtab.h>

/* A file, or a kind of memory such as "[vdso]". It is not looked at until it is sampled. */
struct mapped_file {
	struct binary_identity identity;
	enum tb7_module_kind kind;
	unsigned long references;
	int fd;				/* held so that a deleted file can be named, or -1 */
	struct binary_stamp stamp;	/* zeroes while it has not been found */
	char *build_id;
	unsigned int machine;		/* as in its ELF header */

	ARRAY(uint32_t) modules;	/* by copy; 0 where there is no row yet */
};

struct files {
	struct tb7_writer *writer;
	htab_t table;

	ARRAY(struct mapped_file *) by_module;
	unsigned int nr_held;
	int fd_limit;
};

void files_init(struct files *files, struct tb7_writer *writer);
void files_free(struct files *files);

/* Has @next hold what @old holds, of the files that it knows. */
void files_inherit(struct files *next, const struct files *old);

/* Whether a mapping record's @path stands for anonymous memory, private or shared. */
bool files_is_anonymous(const char *path);

/* Takes a reference. */
struct mapped_file *files_get(struct files *files, const struct sep_map *map);
void files_put(struct files *files, struct mapped_file *file);

/* Looks for the file again unless it is held and unchanged. Other contents get other rows. */
void files_verify(struct files *files, struct mapped_file *file,
		  const struct binary_mapping *mapping);

/* A vdso below 4 GiB is taken to be i386's. */
bool files_is_vdso32(const struct mapped_file *file);
/* What stands for one that is not, such as x32's. Takes a reference. */
struct mapped_file *files_get_other_vdso(struct files *files);

/*
 * The module row for what @mapping shows of @file. A process that has the file
 * at several addresses needs a @copy of the row for each.
 */
uint32_t files_module(struct files *files, struct mapped_file *file, size_t copy,
		      const struct binary_mapping *mapping);

/* The descriptor held for a module's file or vdso, or -1. The file may have been written since. */
int files_held(const struct files *files, uint32_t module);

#endif
