// SPDX-License-Identifier: GPL-2.0
#include "symbols/search_dirs.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/build_id.h"
#include "symbols/mapped_path.h"

#define MAX_VISITED 500000	/* files and folders, below each folder that was named */

static struct search_dirs_entries entries;
static const char *const *listed_dirs;

static void consider(const char *path)
{
	int __autoclose fd = binary_open(path);
	struct elf_id id;

	if (fd >= 0 && elf_id_read(&id, fd))
		*array_push(&entries) =
			(struct search_dirs_entry){ xstrdup(path), xstrdup(id.build_id) };
}

static void walk(const char *dir)
{
	FTS *tree = fts_open((char *[]){ (char *)dir, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;

	if (!tree)
		return;
	for (int i = 0; i < MAX_VISITED && (entry = fts_read(tree)); i++) {
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			consider(entry->fts_path);
	}
	fts_close(tree);
}

int search_dirs_check(const char *const *dirs, struct error *err)
{
	for (; dirs && *dirs; dirs++) {
		if (access(*dirs, R_OK))
			return error_set(err, STATUS_USAGE,
					 "cannot search %s: %s. Give -search-dir a folder that has binaries or debug files.",
					 quoted(*dirs), strerror(errno));
	}
	return 0;
}

struct search_dirs_entries search_dirs_list(const char *const *dirs)
{
	if (dirs && dirs != listed_dirs) {
		for (; entries.count; entries.count--) {
			free(entries.items[entries.count - 1].path);
			free(entries.items[entries.count - 1].build_id);
		}
		listed_dirs = dirs;
		for (const char *const *dir = dirs; *dir; dir++)
			walk(*dir);
	}
	return dirs ? entries : (struct search_dirs_entries){};
}
