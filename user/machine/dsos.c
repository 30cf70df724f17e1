// SPDX-License-Identifier: GPL-2.0
#include "machine/dsos.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "symbols/archive.h"
#include "symbols/build_id.h"
#include "symbols/x86_vdso.h"

#define MAX_HELD	4096
#define MAX_FAILURES	8

/* Files that are opened between two flushes before they have samples. A failure counts for more. */
#define OPEN_CREDIT	1024
#define FAILURE_COST	16

/* No ring is drained during a copy. So much is copied at a flush, and so much between two. */
#define COPY_CREDIT	(UINT64_C(8) << 20)
#define MAX_COPY	(UINT64_C(64) << 20)
#define MAX_COPIED	(UINT64_C(256) << 20)
#define RECENT_SECONDS	3600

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
	close_fd(&dso->copy);
	free(dso->build_id);
	free(dso->modules.items);
	free(dso->members.items);
	free(dso);
}

void dsos_init(struct dsos *dsos, struct tb7_writer *writer, const struct host_ops *host)
{
	*dsos = (struct dsos){
		.writer = writer,
		.host = host,
		.table = htab_create(256, hash_dso, equal_dsos, free_dso),
		.fd_limit = host ? host->fd_limit() : 0,
		.open_credit = OPEN_CREDIT,
		.copy_credit = COPY_CREDIT,
		.partial.to = -1,
	};
}

void dsos_set_recording(struct dsos *dsos, const struct recording_ops *recording)
{
	dsos->recording = recording;
	dsos->fd_limit = (int)MIN(sysconf(_SC_OPEN_MAX), INT_MAX) / 2;
}

void dsos_free(struct dsos *dsos)
{
	close_fd(&dsos->partial.to);
	free(dsos->to_copy.items);
	htab_delete(dsos->table);
	array_for_each(dso, &dsos->unlisted)
		free_dso(*dso);
	free(dsos->unlisted.items);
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

/* libhugetlbfs uses a file that it has deleted. */
bool dsos_may_hold_moved_text(const char *path)
{
	return dsos_is_anonymous(path) || !strncmp(path, "[anon", strlen("[anon")) ||
	       (ends_with(path, " (deleted)") && (strstr(path, "/memfd:") || strstr(path, "huge")));
}

static struct dso *new_dso(struct binary_identity identity, enum tb7_module_kind kind)
{
	size_t size = strlen(identity.path) + 1;
	struct dso *dso = xmalloc(sizeof(*dso) + size);

	identity.path = memcpy(dso + 1, identity.path, size);
	*dso = (struct dso){ identity, kind, dsos_may_hold_moved_text(identity.path), .fd = -1,
			     .copy = -1, .archive_pages = ARCHIVE_MAX_PAGES };
	return dso;
}

/* It lasts as long as @dsos. */
static struct dso *new_unlisted(struct dsos *dsos, struct binary_identity identity)
{
	struct dso *dso = new_dso(identity, TB7_MODULE_FILE);

	dso->references = 1;
	*array_push(&dsos->unlisted) = dso;
	return dso;
}

static struct dso *get(struct dsos *dsos, struct binary_identity identity,
		       enum tb7_module_kind kind)
{
	struct dso key, *dso;
	void **slot;

	/* This runs for every mapping, and the rest of a key is never read. */
	key.identity = identity;
	key.kind = kind;
	slot = htab_find_slot(dsos->table, &key, INSERT);
	if (!*slot)
		*slot = new_dso(identity, kind);
	dso = *slot;
	dso->references++;
	return dso;
}

static struct dso *get_named(struct dsos *dsos, const char *name, enum tb7_module_kind kind)
{
	return get(dsos, (struct binary_identity){ .path = name }, kind);
}

struct dso *dsos_get_file(struct dsos *dsos, const struct binary_identity *identity)
{
	return get(dsos, *identity, TB7_MODULE_FILE);
}

struct dso *dsos_get(struct dsos *dsos, const struct sep_map *map)
{
	if (dsos_is_anonymous(map->path))
		return get_named(dsos, "[anon]", TB7_MODULE_MEMORY);
	if (!strcmp(map->path, "//toolong"))
		return get_named(dsos, "[path too long]", TB7_MODULE_MEMORY);
	if (map->path[0] == '/')
		return dsos_get_file(dsos, &(struct binary_identity){
			map->path, map->inode, map->major, map->minor, map->generation });
	if (!strcmp(map->path, VDSO_PATH))
		return get_named(dsos, map->start >> 32 ? VDSO_PATH : VDSO32_PATH, TB7_MODULE_VDSO);
	if (dsos->recording && !strcmp(map->path, JIT_PATH))
		return get(dsos, (struct binary_identity){ JIT_PATH, .inode = map->inode },
			   TB7_MODULE_MEMORY);
	return get_named(dsos, map->path, TB7_MODULE_MEMORY);
}

bool dsos_is_vdso32(const struct dso *dso)
{
	return dso->kind == TB7_MODULE_VDSO && !strcmp(dso->identity.path, VDSO32_PATH);
}

struct dso *dsos_get_other_vdso(struct dsos *dsos)
{
	return get_named(dsos, VDSO_PATH, TB7_MODULE_MEMORY);
}

static void drop_copy(struct dsos *dsos, struct dso *dso)
{
	if (dso->copy >= 0)
		dsos->copied_size -= dso->stamp.size;
	close_fd(&dso->copy);
	dso->stamp = dso->file_stamp;
}

static void stop_copying(struct dsos *dsos)
{
	close_fd(&dsos->partial.to);
	dsos->copying->awaits_copy = false;
	dsos->copying = NULL;
}

static void release(struct dsos *dsos, struct dso *dso)
{
	if (dsos->copying == dso)
		stop_copying(dsos);
	dsos->nr_held -= dso->fd >= 0;
	close_fd(&dso->fd);
	drop_copy(dsos, dso);
}

void dsos_put(struct dsos *dsos, struct dso *dso)
{
	if (--dso->references)
		return;
	release(dsos, dso);
	htab_remove_elt(dsos->table, dso);
}

/* Takes over @fd, which may be -1. */
static void hold(struct dsos *dsos, struct dso *dso, int fd)
{
	if (fd >= 0 && fd < dsos->fd_limit && dsos->nr_held < MAX_HELD) {
		dso->fd = fd;
		dso->was_swept = false;
		dsos->nr_held++;
	} else {
		close_fd(&fd);
	}
}

/* Takes over @copy, which may be -1. */
static void hold_copy(struct dsos *dsos, struct dso *dso, int copy)
{
	struct binary_stamp stamp = binary_stamp(copy);

	/* Half of the descriptors are left for the files themselves. */
	if (copy < 0 || copy >= dsos->fd_limit / 2 || stamp.mtime != dso->file_stamp.mtime) {
		close_fd(&copy);
		return;
	}
	dso->copy = copy;
	dso->stamp = stamp;
	dsos->copied_size += stamp.size;
}

static bool has_room(const struct dsos *dsos, uint64_t size)
{
	return size <= MAX_COPIED && dsos->copied_size <= MAX_COPIED - size;
}

/* A package manager gives a new version a new inode. cp and some linkers write over the old. */
static bool may_be_written_over(const struct dso *dso)
{
	struct stat status;

	return !fstat(dso->fd, &status) && status.st_nlink &&
	       (!binary_is_from_a_package(dso->identity.path) ||
		status.st_ctime > time(NULL) - RECENT_SECONDS);
}

static bool needs_copy(const struct dsos *dsos, const struct dso *dso)
{
	uint64_t size = dso->file_stamp.size;

	return dsos->host && dso->fd >= 0 && dso->copy < 0 && dso->elf_machine &&
	       size <= MAX_COPY && has_room(dsos, size) && may_be_written_over(dso);
}

static void copy_now(struct dsos *dsos, struct dso *dso)
{
	uint64_t size = dso->file_stamp.size;

	if (dso->awaits_copy || size > dsos->copy_credit || !needs_copy(dsos, dso))
		return;
	dsos->copy_credit -= size;
	hold_copy(dsos, dso, binary_copy(dso->fd, 0, size));
}

static void copy_later(struct dsos *dsos, struct dso *dso)
{
	if (dso->awaits_copy || !needs_copy(dsos, dso))
		return;
	dso->awaits_copy = true;
	dso->references++;
	*array_push(&dsos->to_copy) = dso;
}

static bool begin_next_copy(struct dsos *dsos)
{
	while (!dsos->copying && dsos->to_copy.count) {
		struct dso *dso = dsos->to_copy.items[--dsos->to_copy.count];

		dso->awaits_copy = needs_copy(dsos, dso);
		if (!dso->awaits_copy)
			continue;
		dsos->copying = dso;
		dsos->partial = partial_copy_begin(dso->fd, 0, dso->file_stamp.size);
	}
	return dsos->copying;
}

void dsos_flush(struct dsos *dsos)
{
	uint64_t credit = COPY_CREDIT;

	dsos->open_credit = OPEN_CREDIT;
	dsos->copy_credit = COPY_CREDIT;
	while (credit && begin_next_copy(dsos)) {
		credit -= partial_copy_advance(&dsos->partial, credit);
		if (dsos->partial.left)
			break;
		hold_copy(dsos, dsos->copying, partial_copy_end(&dsos->partial));
		stop_copying(dsos);
	}
}

static void read_header(struct dso *dso, int fd)
{
	struct elf_layout layout;
	struct elf_id id = {};

	dso->loaded_size = 0;
	if (fd >= 0 && elf_id_read(&id, fd) && elf_layout_read(&layout, fd, 0))
		dso->loaded_size = layout.loaded_size;
	free(dso->build_id);
	dso->build_id = xstrdup(id.build_id);
	dso->elf_machine = id.machine;
}

int dsos_open(const struct dsos *dsos, const struct dso *dso, struct binary_mapping mapping)
{
	const struct recording_ops *recording = dsos->recording;
	char build_id[BUILD_ID_SIZE];

	if (recording && !dso->archive)
		return recording->open(recording->context, &dso->identity, build_id);
	if (!dsos->host || dso->archive)
		return -1;
	if (dso->kind == TB7_MODULE_VDSO)
		return dsos->host->open_vdso(dsos_is_vdso32(dso));
	return dsos->host->open_mapped(&dso->identity, &mapping);
}

/* The file has changed. The rows that it has so far keep the copy of what it was. */
static void retire_copy(struct dsos *dsos, struct dso *dso)
{
	struct dso *former;

	if (dso->copy < 0 || !dso->modules.count)
		return;
	former = new_unlisted(dsos, dso->identity);
	former->copy = dso->copy;
	dso->copy = -1;
	array_for_each(module, &dso->modules) {
		if (*module)
			dsos->by_module.items[*module] = former;
	}
}

void dsos_verify(struct dsos *dsos, struct dso *dso, struct binary_mapping mapping)
{
	int fd;

	if (dso->archive || (dso->fd >= 0 && binary_has_stamp(dso->fd, dso->file_stamp)))
		return;
	retire_copy(dsos, dso);
	release(dsos, dso);
	fd = dsos_open(dsos, dso, mapping);
	if (!binary_has_stamp(fd, dso->file_stamp)) {
		dso->file_stamp = binary_stamp(fd);
		dso->stamp = dso->file_stamp;
		read_header(dso, fd);
		dso->modules.count = 0;
		dso->members.count = 0;
	}
	hold(dsos, dso, fd);
}

static bool is_of_the_copy(const struct dso *dso, const struct sep_map *map)
{
	return map->mtime_low && map->mtime_low == (uint32_t)dso->file_stamp.mtime;
}

/* A failure is slow, since every container is searched. */
static bool is_worth_opening(const struct dsos *dsos, const struct dso *dso,
			     const struct sep_map *map)
{
	return dsos->host && dso->fd < 0 && !(map->head.flags & MAP_EXISTING) &&
	       dsos->open_credit > 0 && dso->nr_failures < MAX_FAILURES;
}

void dsos_note_mapping(struct dsos *dsos, struct dso *dso, const struct sep_map *map,
		       uint64_t wall_time)
{
	struct binary_mapping mapping = { map->head.pid, map->start, map->start + map->length,
					  wall_time };
	bool was_held = dso->fd >= 0;

	if (dso->copy >= 0 ? is_of_the_copy(dso, map) : !is_worth_opening(dsos, dso, map))
		return;
	dsos_verify(dsos, dso, mapping);
	dso->nr_failures = dso->fd >= 0 ? 0 : dso->nr_failures + 1;
	if (!was_held)
		dsos->open_credit -= dso->fd >= 0 ? 1 : FAILURE_COST;
	copy_now(dsos, dso);
}

static bool is_deleted_unchanged(const struct dso *dso)
{
	struct stat status;

	return !fstat(dso->fd, &status) && !status.st_nlink &&
	       binary_has_stamp(dso->fd, dso->file_stamp);
}

void dsos_sweep(struct dsos *dsos)
{
	struct dso *dso;

	htab_for_each(dso, dsos->table) {
		if (dso->was_swept && !dso->is_sampled)
			release(dsos, dso);
		else if (dso->copy >= 0 && is_deleted_unchanged(dso))
			drop_copy(dsos, dso);
		dso->was_swept = true;
	}
}

static struct dso *add_member(struct dsos *dsos, struct dso *archive, int fd,
			      struct archive_member found)
{
	char __autofree *path = archive_member_path(archive->identity.path, fd, found.offset);
	struct dso *member = new_unlisted(dsos, (struct binary_identity){ .path = path });
	int copy = has_room(dsos, found.size) ? binary_copy(fd, found.offset, found.size) : -1;

	member->archive = archive;
	member->archive_offset = found.offset;
	member->file_stamp = archive->file_stamp;
	member->file_stamp.size = found.size;
	member->stamp = member->file_stamp;
	read_header(member, copy);
	hold_copy(dsos, member, copy);
	archive->references++;
	*array_push(&archive->members) = member;
	return member;
}

static struct dso *find_member(struct dsos *dsos, struct dso *archive, uint64_t offset,
			       struct binary_mapping mapping)
{
	int fd = archive->copy >= 0 ? archive->copy : archive->fd;
	struct archive_member found;
	int __autoclose opened = -1;

	array_for_each(member, &archive->members) {
		if (offset - (*member)->archive_offset < (*member)->file_stamp.size)
			return *member;
	}
	if (fd < 0) {
		opened = dsos_open(dsos, archive, mapping);
		fd = opened;
	}
	if (!archive_find(&found, fd, offset, &archive->archive_pages))
		return archive;
	return add_member(dsos, archive, fd, found);
}

struct dso *dsos_resolve(struct dsos *dsos, struct dso *dso, uint64_t offset,
			 struct binary_mapping mapping)
{
	/* A copy was checked when the mapping was made, and the file may have changed since. */
	if (dso->copy < 0)
		dsos_verify(dsos, dso, mapping);
	dso->is_sampled = true;
	if (!dso->archive && dso->file_stamp.size && offset >= dso->loaded_size)
		return find_member(dsos, dso, offset, mapping);
	copy_later(dsos, dso);
	return dso;
}

void dsos_inherit(struct dsos *next, const struct dsos *old)
{
	struct dso *dso;

	htab_for_each(dso, next->table) {
		const struct dso *held = htab_find(old->table, dso);

		if (!held || held->fd < 0 || dso->build_id)
			continue;
		dso->file_stamp = held->file_stamp;
		dso->stamp = held->file_stamp;
		dso->build_id = xstrdup(held->build_id);
		dso->elf_machine = held->elf_machine;
		dso->loaded_size = held->loaded_size;
		dso->is_sampled = held->is_sampled;
		hold(next, dso, fcntl(held->fd, F_DUPFD_CLOEXEC, 0));
		if (dso->fd >= 0 && held->copy >= 0)
			hold_copy(next, dso, fcntl(held->copy, F_DUPFD_CLOEXEC, 0));
	}
}

/* A file that is not here now may be found later, by the ID that was recorded for it. */
static const char *build_id_of(const struct dsos *dsos, const struct dso *dso,
			       char recorded[BUILD_ID_SIZE])
{
	const struct recording_ops *recording = dsos->recording;
	int fd;

	if (!recording || dso->kind == TB7_MODULE_MEMORY || dso->elf_machine || dso->archive)
		return dso->build_id;
	fd = recording->open(recording->context, &dso->identity, recorded);
	close_fd(&fd);
	return recorded;
}

static uint32_t add_module(struct dsos *dsos, struct dso *dso)
{
	char recorded[BUILD_ID_SIZE] = "";
	uint32_t module = tb7_add(dsos->writer, TB7_MODULES, &(struct tb7_module){
		.kind = dso->kind,
		.path = dso->identity.path,
		.build_id = build_id_of(dsos, dso, recorded),
		.inode = dso->file_stamp.inode,
		.size = dso->file_stamp.size,
		.mtime = dso->file_stamp.mtime,
		.flags = dso->flags,
	});

	while (dsos->by_module.count <= module)
		*array_push(&dsos->by_module) = NULL;
	dsos->by_module.items[module] = dso;
	dso->references++;
	return module;
}

uint32_t dsos_module(struct dsos *dsos, struct dso *dso, size_t placement,
		     struct binary_mapping mapping)
{
	if (dso->kind == TB7_MODULE_VDSO && !dso->build_id) {
		int fd = dsos_open(dsos, dso, mapping);

		read_header(dso, fd);
		hold(dsos, dso, fd);
	}
	dso->is_sampled = true;
	while (dso->modules.count <= placement)
		*array_push(&dso->modules) = 0;
	if (!dso->modules.items[placement])
		dso->modules.items[placement] = add_module(dsos, dso);
	return dso->modules.items[placement];
}

int dsos_held(const struct dsos *dsos, uint32_t module)
{
	const struct dso *dso = module < dsos->by_module.count ? dsos->by_module.items[module] :
								 NULL;

	if (!dso)
		return -1;
	return dso->copy >= 0 ? dso->copy : dso->fd;
}
