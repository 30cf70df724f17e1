// SPDX-License-Identifier: GPL-2.0
#include "profile/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

#include "symbols/image.h"
#include "symbols/vdso.h"

#define MAX_HELD	4096
#define SPARE_FDS	64	/* left for the rest of the collector */

static hashval_t hash_file(const void *entry)
{
	const struct binary_identity *identity = &((const struct mapped_file *)entry)->identity;
	uint64_t numbers[] = { identity->inode, identity->generation, identity->minor };

	return (hashval_t)XXH3_64bits_withSeed(identity->path, strlen(identity->path),
					       XXH3_64bits(numbers, sizeof(numbers)));
}

static int equal_files(const void *left, const void *right)
{
	const struct mapped_file *one = left, *other = right;
	const struct binary_identity *a = &one->identity, *b = &other->identity;

	return a->inode == b->inode && a->major == b->major && a->minor == b->minor &&
	       a->generation == b->generation && one->kind == other->kind &&
	       !strcmp(a->path, b->path);
}

static void free_file(void *entry)
{
	struct mapped_file *file = entry;

	if (file->fd >= 0)
		close(file->fd);
	free(file->build_id);
	free(file->modules.items);
	free(file);
}

void files_init(struct files *files, struct tb7_writer *writer)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	*files = (struct files){
		.writer = writer,
		.table = htab_create(256, hash_file, equal_files, free_file),
		.fd_limit = (limit.rlim_cur < INT_MAX ? (int)limit.rlim_cur : INT_MAX) - SPARE_FDS,
	};
}

void files_free(struct files *files)
{
	htab_delete(files->table);
	free(files->by_module.items);
}

bool files_is_anonymous(const char *path)
{
	/* perf's name, and the files that the kernel makes up for shared memory and huge pages. */
	static const char *const names[] = {
		"//anon", "/dev/zero", "/dev/zero (deleted)", "/anon_hugepage (deleted)",
		"/SYSV???????? (deleted)",
	};

	if (!path[0])
		return true;
	/* This runs for every mapping, and most differ from all of these in their second byte. */
#pragma GCC unroll 8
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (path[1] == names[i][1] && !fnmatch(names[i], path, FNM_PATHNAME))
			return true;
	}
	return false;
}

static struct mapped_file describe(const struct sep_map *map)
{
	struct mapped_file file = {
		.identity.path = map->path,
		.kind = TB7_MODULE_MEMORY,
		.fd = -1,
	};

	if (files_is_anonymous(map->path)) {
		file.identity.path = "[anon]";
	} else if (!strcmp(map->path, "//toolong")) {
		file.identity.path = "[path too long]";
	} else if (map->path[0] == '/') {
		file.kind = TB7_MODULE_FILE;
		file.identity = (struct binary_identity){ map->path, map->inode, map->major,
							  map->minor, map->generation };
	} else if (!strcmp(map->path, VDSO_PATH)) {
		file.kind = TB7_MODULE_VDSO;
		file.identity.path = map->start >> 32 ? VDSO_PATH : VDSO32_PATH;
	}
	return file;
}

static struct mapped_file *get(struct files *files, struct mapped_file key)
{
	void **slot = htab_find_slot(files->table, &key, INSERT);
	struct mapped_file *file = *slot;

	if (!file) {
		size_t size = strlen(key.identity.path) + 1;

		file = xmemdup(&key, sizeof(key), sizeof(key) + size);
		file->identity.path = memcpy(file + 1, key.identity.path, size);
		*slot = file;
	}
	file->references++;
	return file;
}

struct mapped_file *files_get(struct files *files, const struct sep_map *map)
{
	return get(files, describe(map));
}

bool files_is_vdso32(const struct mapped_file *file)
{
	return file->kind == TB7_MODULE_VDSO && !strcmp(file->identity.path, VDSO32_PATH);
}

struct mapped_file *files_get_other_vdso(struct files *files)
{
	return get(files, (struct mapped_file){ .identity.path = VDSO_PATH,
						.kind = TB7_MODULE_MEMORY, .fd = -1 });
}

void files_put(struct files *files, struct mapped_file *file)
{
	if (--file->references)
		return;
	files->nr_held -= file->fd >= 0;
	htab_remove_elt(files->table, file);
}

/* Takes over @fd, which may be -1. */
static void hold(struct files *files, struct mapped_file *file, int fd)
{
	if (fd >= 0 && fd < files->fd_limit && files->nr_held < MAX_HELD) {
		file->fd = fd;
		files->nr_held++;
	} else if (fd >= 0) {
		close(fd);
	}
}

static void read_header(struct mapped_file *file, int fd)
{
	struct image image = {};

	if (fd >= 0)
		image_open(&image, fd);
	free(file->build_id);
	file->build_id = xstrdup(image.build_id);
	file->machine = image.machine;
	image_close(&image);
}

void files_verify(struct files *files, struct mapped_file *file,
		  const struct binary_mapping *mapping)
{
	int fd;

	if (file->fd >= 0) {
		if (binary_has_stamp(file->fd, file->stamp))
			return;
		close(file->fd);
		file->fd = -1;
		files->nr_held--;
	}
	fd = binary_open_mapped(&file->identity, mapping);
	if (!binary_has_stamp(fd, file->stamp)) {
		file->stamp = binary_stamp(fd);
		read_header(file, fd);
		file->modules.count = 0;
	}
	hold(files, file, fd);
}

struct inheritance {
	struct files *next;
	const struct files *old;
};

static int inherit_file(void **slot, void *context)
{
	const struct inheritance *inheritance = context;
	struct mapped_file *file = *slot;
	const struct mapped_file *old = htab_find(inheritance->old->table, file);

	if (old && old->fd >= 0 && !file->build_id) {
		file->stamp = old->stamp;
		file->build_id = xstrdup(old->build_id);
		file->machine = old->machine;
		hold(inheritance->next, file, fcntl(old->fd, F_DUPFD_CLOEXEC, 0));
	}
	return 1;
}

void files_inherit(struct files *next, const struct files *old)
{
	htab_traverse_noresize(next->table, inherit_file, &(struct inheritance){ next, old });
}

static uint32_t add_module(struct files *files, struct mapped_file *file)
{
	uint32_t module = tb7_add(files->writer, TB7_MODULES, &(struct tb7_module){
		.kind = file->kind,
		.path = file->identity.path,
		.build_id = file->build_id,
		.inode = file->stamp.inode,
		.size = file->stamp.size,
		.mtime = file->stamp.mtime,
	});

	while (files->by_module.count <= module)
		*array_push(&files->by_module) = NULL;
	files->by_module.items[module] = file;
	file->references++;
	return module;
}

uint32_t files_module(struct files *files, struct mapped_file *file, size_t copy,
		      const struct binary_mapping *mapping)
{
	if (file->kind == TB7_MODULE_FILE) {
		files_verify(files, file, mapping);
	} else if (file->kind == TB7_MODULE_VDSO && !file->build_id) {
		int fd = vdso_open(files_is_vdso32(file));

		read_header(file, fd);
		hold(files, file, fd);
	}
	while (file->modules.count <= copy)
		*array_push(&file->modules) = 0;
	if (!file->modules.items[copy])
		file->modules.items[copy] = add_module(files, file);
	return file->modules.items[copy];
}

int files_held(const struct files *files, uint32_t module)
{
	if (module >= files->by_module.count || !files->by_module.items[module])
		return -1;
	return files->by_module.items[module]->fd;
}
