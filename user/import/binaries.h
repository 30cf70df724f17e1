/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a recording's processes mapped, and finding those very builds on this machine. */
#ifndef SEP_IMPORT_BINARIES_H
#define SEP_IMPORT_BINARIES_H

#include "import/fields.h"
#include "import/header.h"

/* When the recording was made, as far as that can be told. */
struct perfdata_dating {
	struct clock_pair clocks;	/* its wall time is right, or too late */
	bool is_exact;
	uint64_t start_time;		/* by the clock of the records */
	uint64_t created, written;	/* the wall times of perf's file */
};

struct perfdata_binary {
	struct binary_identity file;	/* it owns the path */
	char build_id[BUILD_ID_SIZE];	/* or "" */
	uint64_t time;			/* of its first mapping */
	bool is_injected;		/* perf inject --jit made it, after that time */
	bool is_tried, is_missing;
};

/* What is known of all the files that had one path. */
struct perfdata_path {
	const char *build_id;	/* in the header, or NULL */
	uint64_t inode;
	uint32_t generation;
	bool is_disputed;	/* there were several */
};

struct perfdata_binaries {
	struct idmap keys, path_numbers;

	ARRAY(struct perfdata_binary) all;	/* by number in @keys */
	ARRAY(struct perfdata_path) paths;	/* by number in @path_numbers */

	/* These are set before any is opened. */
	const char *const *search_dirs;
	struct perfdata_dating dating;
	bool is_foreign;			/* the recording is of another machine */
	bool is_of_this_kernel;
};

/* Returns its number from 1, the same for each mapping of one file; or 0 if @map is of none. */
uint32_t perfdata_binaries_note(struct perfdata_binaries *binaries, const struct perfdata_mmap *map,
				uint64_t time);
/* Comes after all mappings have been noted. */
void perfdata_binaries_take_ids(struct perfdata_binaries *binaries,
				const struct perfdata_header *header);
/* The ID that the header has for @path, or "". */
const char *perfdata_binaries_id(struct perfdata_binaries *binaries, const char *path);

/* As in struct recording_ops. The inode of @identity is the file's number. */
int perfdata_binaries_open(struct perfdata_binaries *binaries,
			   const struct binary_identity *identity, char build_id[BUILD_ID_SIZE]);
void perfdata_binaries_free(struct perfdata_binaries *binaries);

#endif
