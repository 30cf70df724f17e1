// SPDX-License-Identifier: GPL-2.0
#include "loops/remarks_search.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/log.h"

#define MAX_VISITED 200000	/* files and folders, in each search */

struct folder {
	char *path;
	unsigned int depth;	/* that is left */
};

struct search {
	struct record_files *files;
	dev_t device;
	size_t visited;

	ARRAY(struct folder) queue;
};

/* The first that fits a name counts. What comes before @cut is the name of the output. */
static const struct {
	const char *pattern, *cut;
	enum record_format format;
	bool is_of_link;
} names[] = {
	{ "?*.ltrans*" GCC_RECORD_SUFFIX, ".ltrans", RECORD_GCC, true },
	{ "?*" GCC_RECORD_SUFFIX, GCC_RECORD_SUFFIX, RECORD_GCC, false },
	{ "?*.opt.ld.yaml", ".opt.ld.yaml", RECORD_CLANG, true },
	{ "?*.opt.ld.yaml.thin.*.yaml", ".opt.ld.yaml", RECORD_CLANG, true },
	{ "?*.opt.yaml", ".opt.yaml", RECORD_CLANG, false },
};

static void consider(struct record_files *files, const char *folder, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char __autofree *path = NULL;

		if (fnmatch(names[i].pattern, name, 0) != 0)
			continue;
		path = concat(folder, "/", name, NULL);
		if (idmap_add_text(&files->listed, path))
			*array_push(&files->files) = (struct record_file){
				.path = xstrdup(path),
				.format = names[i].format,
				.is_of_link = names[i].is_of_link,
				.output = xasprintf("%s/%.*s", folder,
						    (int)(strstr(name, names[i].cut) - name), name),
			};
		return;
	}
}

static bool is_folder_to_enter(const struct search *search, DIR *dir, const struct dirent *entry)
{
	int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT;
	struct stat status;

	/* libtool keeps its objects in .libs. */
	if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
	    (entry->d_name[0] == '.' && strcmp(entry->d_name, ".libs") != 0))
		return false;
	return !fstatat(dirfd(dir), entry->d_name, &status, flags) && S_ISDIR(status.st_mode) &&
	       status.st_dev == search->device;
}

static void list(struct search *search, struct folder folder)
{
	DIR *dir = opendir(folder.path);
	const struct dirent *entry;

	if (!dir)
		return;
	while (search->visited++ < MAX_VISITED && (entry = readdir(dir))) {
		if (strstr(entry->d_name, ".opt"))
			consider(search->files, folder.path, entry->d_name);
		if (folder.depth && is_folder_to_enter(search, dir, entry))
			*array_push(&search->queue) = (struct folder){
				concat(folder.path, "/", entry->d_name, NULL), folder.depth - 1,
			};
	}
	closedir(dir);
}

/* The search is breadth first, so that a huge tree cannot hide what lies at its top. */
void record_files_search(struct record_files *files, const char *folder, unsigned int depth)
{
	char __autofree *root = realpath(folder, NULL);
	struct search search = { .files = files };
	size_t known = files->searched.keys.count;
	struct stat status;

	if (!root || stat(root, &status) ||
	    idmap_get(&files->searched, status.st_ino, pair_of(status.st_dev, depth)) < known)
		return;
	search.device = status.st_dev;
	*array_push(&search.queue) = (struct folder){ xstrdup(root), depth };
	for (size_t i = 0; i < search.queue.count; i++) {
		if (search.visited < MAX_VISITED)
			list(&search, search.queue.items[i]);
		free(search.queue.items[i].path);
	}
	if (search.visited >= MAX_VISITED)
		log_debug("remarks: stopped after %d files below %s", MAX_VISITED, root);
	free(search.queue.items);
}

void record_files_free(struct record_files *files)
{
	array_for_each(file, &files->files) {
		free(file->path);
		free(file->output);
		record_free(&file->entries);
	}
	free(files->files.items);
	idmap_free(&files->searched);
	idmap_free(&files->listed);
}
