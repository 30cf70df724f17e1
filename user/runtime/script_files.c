// SPDX-License-Identifier: GPL-2.0
#include "runtime/script_files.h"

#include <fcntl.h>

#include "base/patterns.h"

#define MAX_OPEN_FAILURES 8

void script_files_free(struct script_files *files)
{
	idmap_free(&files->numbers);
	free(files->runtime_of.items);
}

int script_file_open(const struct machine *machine, const struct mapping *mapping, uint32_t pid)
{
	const struct dso *dso = mapping->dso;

	return dso->fd >= 0 ? fcntl(dso->fd, F_DUPFD_CLOEXEC, 0) :
			      dsos_open(&machine->dsos, dso, binary_mapping_of(mapping, pid));
}

static const struct script_ops *recognize(const struct script_files *files, int fd)
{
	struct exports exports;

	if (!exports_open(&exports, fd))
		return NULL;
	for (const struct runtime_ops *const *ops = files->runtimes; *ops; ops++) {
		if ((*ops)->scripts && (*ops)->scripts->recognize(&exports))
			return (*ops)->scripts;
	}
	return NULL;
}

/* Sets @number to the file's, unless it cannot be opened. */
static bool number_file(struct script_files *files, const struct machine *machine,
			const struct mapping *mapping, uint32_t pid, uint32_t *number)
{
	const struct binary_identity *file = &mapping->dso->identity;
	uint64_t device = pair_of(file->major << 20 ^ file->minor, file->generation);
	uint64_t inode = file->inode ^ (mapping->end - mapping->start) << 28;
	int __autoclose fd = -1;

	if (idmap_find(&files->numbers, device, inode, number))
		return true;
	/* A failure is slow, since every container is searched. */
	if (mapping->dso->nr_failures >= MAX_OPEN_FAILURES)
		return false;
	fd = script_file_open(machine, mapping, pid);
	mapping->dso->nr_failures += fd < 0;
	if (fd < 0)
		return false;
	*number = idmap_get(&files->numbers, device, inode);
	*array_push(&files->runtime_of) = recognize(files, fd);
	return true;
}

static uint8_t module_flags(const struct script_ops *ops, const char *path)
{
	if (pattern_list_matches(ops->files, basename(path)))
		return TB7_MODULE_RUNTIME;
	return TB7_MODULE_RUNTIME | TB7_MODULE_EMBEDS;
}

const struct script_ops *script_file_runtime(struct script_files *files,
					     const struct machine *machine,
					     const struct mapping *mapping, uint32_t pid,
					     uint32_t *number)
{
	const struct script_ops *ops;

	if (mapping->dso->kind != TB7_MODULE_FILE ||
	    !number_file(files, machine, mapping, pid, number))
		return NULL;
	ops = files->runtime_of.items[*number];
	if (ops)
		mapping->dso->flags = module_flags(ops, mapping->dso->identity.path);
	return ops;
}
