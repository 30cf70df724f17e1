/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the mapped files have a runtime. Each file is looked into once. */
#ifndef SEP_RUNTIME_SCRIPT_FILES_H
#define SEP_RUNTIME_SCRIPT_FILES_H

#include "runtime/runtime.h"
#include "runtime/script.h"

/* A runtime has more code than this, and most files less, so those need not be opened. */
#define SCRIPT_LEAST_CODE (512U << 10)

/* It begins as zeroes but for @runtimes. */
struct script_files {
	const struct runtime_ops *const *runtimes;
	struct idmap numbers;

	ARRAY(const struct script_ops *) runtime_of;	/* by number */
};

void script_files_free(struct script_files *files);

/* A new descriptor of the file that the process @pid has at @mapping, or -1. */
int script_file_open(const struct machine *machine, const struct mapping *mapping, uint32_t pid);

/* That file's runtime, or NULL. If it has one, this sets @number, and the flags of its modules. */
const struct script_ops *script_file_runtime(struct script_files *files,
					     const struct machine *machine,
					     const struct mapping *mapping, uint32_t pid,
					     uint32_t *number);

#endif
