/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded kernel and its modules, and their symbols from a list that is known to be theirs. */
#ifndef SEP_IMPORT_KERNEL_H
#define SEP_IMPORT_KERNEL_H

#include "import/binaries.h"
#include "profile/symbolize_rows.h"

struct perfdata_kmodule {
	uint64_t start, length;
	char *path, *name;
	char build_id[BUILD_ID_SIZE];
	uint32_t row;
};

struct perfdata_kernel {
	/* A symbol, and where KASLR had put it. That is 0 if it was hidden from perf. */
	char *anchor;
	uint64_t anchor_address;
	uint64_t end;
	char build_id[BUILD_ID_SIZE];

	ARRAY(struct perfdata_kmodule) modules;

	bool may_be_this_boot;
	bool is_running;	/* this build of it */
	char *own_list;		/* of perf record --kcore, or NULL */
};

/* A mapping in kernel mode. */
void perfdata_kernel_note(struct perfdata_kernel *kernel, const struct perfdata_mmap *map);
/* Comes after all of those, and after @binaries has the header's IDs and the dating. */
void perfdata_kernel_identify(struct perfdata_kernel *kernel, const struct perfdata_header *header,
			      struct perfdata_binaries *binaries);

/* As in struct recording_ops. */
uint32_t perfdata_kernel_module(struct perfdata_kernel *kernel, struct tb7_writer *writer,
				uint64_t address);

/* Names the locations that @rows->profile has in the kernel and its modules. */
void perfdata_kernel_symbolize(const struct perfdata_kernel *kernel, struct symbol_rows *rows,
			       const char *const *search_dirs);
void perfdata_kernel_free(struct perfdata_kernel *kernel);

#endif
