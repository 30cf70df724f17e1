// SPDX-License-Identifier: GPL-2.0
#include "machine/dsos.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <xxhash.h>

#include "symbols/build_id.h"
#include "symbols/x86_vdso.h"

#define MAX_HELD	4096

static hashval_t hash_dso(const void *entry)
{
	const struct binary_identity *identity = &((const struct dso *)entry)->identity;
	uint64_t numbers[] = { identity->inode, identity->generation, identity->minor };

	return (hashval_t)XXH3_64bits_withSeed(identity->path, strlen(identity->path),
					       XXH3_64bits(numbers, sizeof(numbers)));
}

static int equal_dsos(const void *left, const void *right)
{
	const struct dso *one = left, *other = right;
	const struct binary_identity *a = &one->identity, *b = &other->identity;

	return a->inode == b->inode && a->major == b->major && a->minor == b->minor &&
	       a->generation == b->generation && one->kind == other->kind &&
	       !strcmp(a->path, b->path);
}

static void free_dso(void *entry)
{
	struct dso *dso = entry;

	close_fd(&dso->fd);
	free(dso->build_id);
	free(dso->modules.items);
	free(dso);
}

void dsos_init(struct dsos *dsos, struct tb7_writer *writer, const struct host_ops *host)
{
	*dsos = (struct dsos){
		.writer = writer,
		.host = host,
		.table = htab_create(256, hash_dso, equal_dsos, free_dso),
		.fd_limit = host ? host->fd_limit() : 0,
	};
}

void dsos_free(struct dsos *dsos)
{
	htab_delete(dsos->table);
	free(dsos->by_module.items);
}

bool dsos_is_anonymous(const char *path)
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

static struct dso *get(struct dsos *dsos, struct dso key)
{
	void **slot = htab_find_slot(dsos->table, &key, INSERT);
	struct dso *dso = *slot;

	if (!dso) {
		size_t size = strlen(key.identity.path) + 1;

		dso = xmemdup(&key, sizeof(key), sizeof(key) + size);
		dso->identity.path = memcpy(dso + 1, key.identity.path, size);
		*slot = dso;
	}
	dso->references++;
	return dso;
}

struct dso *dsos_get(struct dsos *dsos, const struct sep_map *map)
{
	struct dso dso = {
		.identity.path = map->path,
		.kind = TB7_MODULE_MEMORY,
		.fd = -1,
	};

	if (dsos_is_anonymous(map->path)) {
		dso.identity.path = "[anon]";
	} else if (!strcmp(map->path, "//toolong")) {
		dso.identity.path = "[path too long]";
	} else if (map->path[0] == '/') {
		dso.kind = TB7_MODULE_FILE;
		dso.identity = (struct binary_identity){ map->path, map->inode, map->major,
							 map->minor, map->generation };
	} else if (!strcmp(map->path, VDSO_PATH)) {
		dso.kind = TB7_MODULE_VDSO;
		dso.identity.path = map->start >> 32 ? VDSO_PATH : VDSO32_PATH;
	}
	return get(dsos, dso);
}

bool dsos_is_vdso32(const struct dso *dso)
{
	return dso->kind == TB7_MODULE_VDSO && !strcmp(dso->identity.path, VDSO32_PATH);
}

struct dso *dsos_get_other_vdso(struct dsos *dsos)
{
	return get(dsos, (struct dso){ .identity.path = VDSO_PATH,
				       .kind = TB7_MODULE_MEMORY, .fd = -1 });
}

void dsos_put(struct dsos *dsos, struct dso *dso)
{
	if (--dso->references)
		return;
	dsos->nr_held -= dso->fd >= 0;
	htab_remove_elt(dsos->table, dso);
}

/* Takes over @fd, which may be -1. */
static void hold(struct dsos *dsos, struct dso *dso, int fd)
{
	if (fd >= 0 && fd < dsos->fd_limit && dsos->nr_held < MAX_HELD) {
		dso->fd = fd;
		dsos->nr_held++;
	} else {
		close_fd(&fd);
	}
}

static void read_header(struct dso *dso, int fd)
{
	struct elf_id id = {};

	if (fd >= 0)
		elf_id_read(&id, fd);
	free(dso->build_id);
	dso->build_id = xstrdup(id.build_id);
	dso->elf_machine = id.machine;
}

int dsos_open(const struct dsos *dsos, const struct dso *dso, struct binary_mapping mapping)
{
	if (!dsos->host)
		return -1;
	if (dso->kind == TB7_MODULE_VDSO)
		return dsos->host->open_vdso(dsos_is_vdso32(dso));
	return dsos->host->open_mapped(&dso->identity, &mapping);
}

void dsos_verify(struct dsos *dsos, struct dso *dso, struct binary_mapping mapping)
{
	int fd;

	if (dso->fd >= 0) {
		if (binary_has_stamp(dso->fd, dso->stamp))
			return;
		close_fd(&dso->fd);
		dsos->nr_held--;
	}
	fd = dsos_open(dsos, dso, mapping);
	if (!binary_has_stamp(fd, dso->stamp)) {
		dso->stamp = binary_stamp(fd);
		read_header(dso, fd);
		dso->modules.count = 0;
	}
	hold(dsos, dso, fd);
}

void dsos_inherit(struct dsos *next, const struct dsos *old)
{
	struct dso *dso;

	htab_for_each(dso, next->table) {
		const struct dso *held = htab_find(old->table, dso);

		if (!held || held->fd < 0 || dso->build_id)
			continue;
		dso->stamp = held->stamp;
		dso->build_id = xstrdup(held->build_id);
		dso->elf_machine = held->elf_machine;
		hold(next, dso, fcntl(held->fd, F_DUPFD_CLOEXEC, 0));
	}
}

static uint32_t add_module(struct dsos *dsos, struct dso *dso)
{
	uint32_t module = tb7_add(dsos->writer, TB7_MODULES, &(struct tb7_module){
		.kind = dso->kind,
		.path = dso->identity.path,
		.build_id = dso->build_id,
		.inode = dso->stamp.inode,
		.size = dso->stamp.size,
		.mtime = dso->stamp.mtime,
	});

	while (dsos->by_module.count <= module)
		*array_push(&dsos->by_module) = NULL;
	dsos->by_module.items[module] = dso;
	dso->references++;
	return module;
}

uint32_t dsos_module(struct dsos *dsos, struct dso *dso, size_t copy,
		     struct binary_mapping mapping)
{
	if (dso->kind == TB7_MODULE_FILE) {
		dsos_verify(dsos, dso, mapping);
	} else if (dso->kind == TB7_MODULE_VDSO && !dso->build_id) {
		int fd = dsos_open(dsos, dso, mapping);

		read_header(dso, fd);
		hold(dsos, dso, fd);
	}
	while (dso->modules.count <= copy)
		*array_push(&dso->modules) = 0;
	if (!dso->modules.items[copy])
		dso->modules.items[copy] = add_module(dsos, dso);
	return dso->modules.items[copy];
}

int dsos_held(const struct dsos *dsos, uint32_t module)
{
	if (module >= dsos->by_module.count || !dsos->by_module.items[module])
		return -1;
	return dsos->by_module.items[module]->fd;
}
