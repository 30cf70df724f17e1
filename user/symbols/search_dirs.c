// SPDX-License-Identifier: GPL-2.0
#include "symbols/catalog.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/image.h"

#define MAX_VISITED 500000	/* files and folders, below each folder that was named */

static ARRAY(struct catalog_entry) entries;
static const char *const *listed_dirs;

static void consider(const char *path)
{
	int fd = binary_open(path);
	struct image image;

	if (fd < 0)
		return;
	if (image_open(&image, fd))
		*array_push(&entries) =
			(struct catalog_entry){ xstrdup(path), xstrdup(image.build_id) };
	image_close(&image);
	close(fd);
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

int catalog_check(const char *const *dirs, struct error *err)
{
	for (; dirs && *dirs; dirs++) {
		if (access(*dirs, R_OK))
			return error_set(err, STATUS_USAGE,
					 "cannot search %s: %s. Give -search-dir a folder that has binaries or debug files.",
					 quoted(*dirs), strerror(errno));
	}
	return 0;
}

const struct catalog_entry *catalog_list(const char *const *dirs, size_t *count)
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
	*count = dirs ? entries.count : 0;
	return entries.items;
}
