// SPDX-License-Identifier: GPL-2.0
#include "import/binaries.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "machine/dsos.h"
#include "symbols/reopen.h"
#include "symbols/x86_vdso.h"

/* A file's time comes from a clock that moves once a tick. */
#define FILE_CLOCK_NS	(25 * NSEC_PER_MSEC)
/* perf's clock is within so much of CLOCK_MONOTONIC, and NTP slews that by at most 1 in 2,000. */
#define CLOCK_OFFSET_NS	(10 * NSEC_PER_SEC)
#define CLOCK_DRIFT	2000

static struct perfdata_path *path_of(struct perfdata_binaries *binaries, const char *path)
{
	uint32_t number = idmap_get_text(&binaries->path_numbers, path);

	if (number == binaries->paths.count)
		*array_push(&binaries->paths) = (struct perfdata_path){};
	return &binaries->paths.items[number];
}

/* /proc, from which perf makes up records, gives no generation, and an overlay's high bits. */
static void note_version(struct perfdata_path *path, const struct binary_identity *file)
{
	if (!file->inode)
		return;
	path->is_disputed |= path->inode && path->inode << 16 != file->inode << 16;
	path->is_disputed |= path->generation && file->generation &&
			     path->generation != file->generation;
	path->inode = file->inode;
	path->generation = file->generation ?: path->generation;
}

uint32_t perfdata_binaries_note(struct perfdata_binaries *binaries, const struct perfdata_mmap *map,
				uint64_t time)
{
	const struct binary_identity *file = &map->file;
	const uint64_t fields[] = { file->inode, file->major, file->minor, file->generation };
	struct perfdata_binary *binary;
	uint32_t number;

	if (file->path[0] != '/' || dsos_is_anonymous(file->path))
		return 0;
	number = idmap_get(&binaries->keys, XXH3_64bits(file->path, strlen(file->path)),
			   map->build_id.left ? XXH3_64bits(map->build_id.at, map->build_id.left) :
						XXH3_64bits(fields, sizeof(fields)));
	if (number == binaries->all.count) {
		binary = array_push(&binaries->all);
		*binary = (struct perfdata_binary){ *file, .time = time };
		binary->file.path = xstrdup(file->path);
		binary->is_injected = binary_is_injected(file->path);
		if (binary->is_injected)
			binary->file.generation = 0;	/* it is made up */
		build_id_format(binary->build_id, map->build_id);
		note_version(path_of(binaries, file->path), file);
	}
	binary = &binaries->all.items[number];
	binary->time = MIN(binary->time, time);
	return number + 1;
}

void perfdata_binaries_take_ids(struct perfdata_binaries *binaries,
				const struct perfdata_header *header)
{
	array_for_each(entry, &header->build_ids) {
		struct perfdata_path *path = path_of(binaries, entry->path);

		path->is_disputed |= path->build_id && strcmp(path->build_id, entry->id) != 0;
		path->build_id = entry->id;
	}
}

const char *perfdata_binaries_id(struct perfdata_binaries *binaries, const char *path)
{
	const struct perfdata_path *known = path_of(binaries, path);

	return known->build_id && !known->is_disputed ? known->build_id : "";
}

/* No earlier than the truth, if the recording is of this machine. */
static uint64_t wall_time_of(const struct perfdata_dating *dating, uint64_t time)
{
	uint64_t boot = clock_ns(CLOCK_REALTIME) - monotonic_ns(), by_file;

	time = MAX(time, dating->start_time);
	by_file = dating->clocks.wall_time - dating->clocks.time + time + FILE_CLOCK_NS;
	/* A copy of the recording has a new time, and so has what comes through a pipe. */
	if (dating->is_exact || !time)
		return by_file;
	return MIN(by_file, boot + time + CLOCK_OFFSET_NS + time / CLOCK_DRIFT);
}

static uint64_t ns_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_nsec;
}

/* perf reads the header's IDs as it exits, from whatever is at each path by then. */
static bool was_replaced_meanwhile(const struct perfdata_binaries *binaries,
				   const struct perfdata_binary *binary, int fd)
{
	const struct perfdata_dating *dating = &binaries->dating;
	uint64_t start = dating->clocks.wall_time - dating->clocks.time + dating->start_time;
	const struct binary_identity *file = &binary->file;
	struct stat status;

	if (binaries->is_foreign || binary->is_injected || !file->inode || fstat(fd, &status) ||
	    ns_of(status.st_mtim) > dating->written)
		return false;
	if (ns_of(status.st_mtim) > start + MAX(binary->time, dating->start_time) -
				    dating->start_time + FILE_CLOCK_NS)
		return true;
	return ns_of(status.st_mtim) > MIN(start, dating->created) &&
	       !binary_has_identity(fd, file);
}

/* perf keeps only the start of a long ID, and 5.10 does not tell zeroes at its end from padding. */
static bool is_recorded_as(const char *whole, const char *recorded)
{
	size_t length = strlen(recorded);

	return length && !strncmp(whole, recorded, length) &&
	       (length == 2UL * PERFDATA_BUILD_ID_SIZE ||
		!whole[length + strspn(whole + length, "0")]);
}

static void choose_build_id(struct perfdata_binaries *binaries, struct perfdata_binary *binary)
{
	const char *id = binary->build_id[0] ? binary->build_id :
					       perfdata_binaries_id(binaries, binary->file.path);
	int __autoclose fd = binary_open(binary->file.path);
	struct elf_id found = {};

	if (fd >= 0)
		elf_id_read(&found, fd);
	if (!is_recorded_as(found.build_id, id))
		memmove(binary->build_id, id, strlen(id) + 1);
	else if (binary->build_id[0] || !was_replaced_meanwhile(binaries, binary, fd))
		memcpy(binary->build_id, found.build_id, BUILD_ID_SIZE);
}

/* Without an ID, only the very file that was mapped will do, and only if it is as it was. */
static int open_unchanged(const struct perfdata_binaries *binaries,
			  const struct perfdata_binary *binary)
{
	uint64_t mapped = binary->is_injected ? binaries->dating.written :
						wall_time_of(&binaries->dating, binary->time);
	int fd = binary_open(binary->file.path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) ||
	    (binary->file.inode ? !binary_has_identity(fd, &binary->file) : binaries->is_foreign) ||
	    ns_of(status.st_mtim) > mapped ||
	    /* A writer can set the mtime back. perf's cache changes the ctime, by a link. */
	    (ns_of(status.st_ctim) > binaries->dating.written && status.st_nlink == 1))
		close_fd(&fd);
	return fd;
}

static int open_build(const struct perfdata_binaries *binaries, enum tb7_module_kind kind,
		      const char *path, const char *build_id)
{
	const struct tb7_module module = { kind, .path = path, .build_id = build_id };

	return module_reopen(&module, binaries->search_dirs);
}

static int open_vdso(struct perfdata_binaries *binaries, const char *path,
		     char build_id[BUILD_ID_SIZE])
{
	snprintf(build_id, BUILD_ID_SIZE, "%s", perfdata_binaries_id(binaries, path));
	if (!build_id[0])
		return binaries->is_of_this_kernel ? vdso_open(!strcmp(path, VDSO32_PATH)) : -1;
	return open_build(binaries, TB7_MODULE_VDSO, path, build_id);
}

int perfdata_binaries_open(struct perfdata_binaries *binaries,
			   const struct binary_identity *identity, char build_id[BUILD_ID_SIZE])
{
	struct perfdata_binary *binary;
	int fd;

	build_id[0] = '\0';
	if (identity->path[0] == '[')
		return open_vdso(binaries, identity->path, build_id);
	if (identity->inode - 1 >= binaries->all.count)
		return -1;
	binary = &binaries->all.items[identity->inode - 1];
	if (!binary->is_tried)
		choose_build_id(binaries, binary);
	binary->is_tried = true;
	memcpy(build_id, binary->build_id, BUILD_ID_SIZE);
	if (binary->is_missing)
		return -1;
	fd = build_id[0] ? open_build(binaries, TB7_MODULE_FILE, binary->file.path, build_id) :
			   open_unchanged(binaries, binary);
	binary->is_missing = fd < 0;
	return fd;
}

void perfdata_binaries_free(struct perfdata_binaries *binaries)
{
	array_for_each(binary, &binaries->all)
		free((char *)binary->file.path);
	free(binaries->all.items);
	free(binaries->paths.items);
	idmap_free(&binaries->keys);
	idmap_free(&binaries->path_numbers);
}
