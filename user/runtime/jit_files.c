// SPDX-License-Identifier: GPL-2.0
#include "runtime/jit_files.h"

#include <sys/param.h>

struct jit_files *jit_files_new(const struct ns_paths *paths, uint64_t start_time, int fd_limit)
{
	struct jit_files *files = xcalloc(1, sizeof(*files));

	files->references = 1;
	files->fd_limit = fd_limit;
	files->paths = *paths;
	files->map = (struct perfmap){ .tail = { .fd = -1, .polled = start_time },
				       .start_time = start_time };
	for (int i = 0; i < JIT_NR_TABLES; i++)
		jit_table_init(&files->tables[i]);
	return files;
}

struct jit_files *jit_files_get(struct jit_files *files)
{
	if (files)
		files->references++;
	return files;
}

/* The jitdumps stay open, for the bytes of their code. */
static void close_files(struct jit_files *files)
{
	close_fd(&files->map.tail.fd);
	files->closed = true;
}

void jit_files_put(struct jit_files *files)
{
	while (files && !--files->references) {
		struct jit_files *parent = files->parent;

		close_files(files);
		for (unsigned int i = 0; i < files->nr_dumps; i++)
			close_fd(&files->dumps[i].tail.fd);
		ns_paths_close(&files->paths);
		for (int i = 0; i < JIT_NR_TABLES; i++)
			jit_table_free(&files->tables[i]);
		free(files);
		files = parent;
	}
}

void jit_files_add_dump(struct jit_files *files, const struct sep_map *marker,
			struct x86_tsc origin)
{
	struct tail tail = { .polled = files->map.start_time };

	for (unsigned int i = 0; i < files->nr_dumps; i++) {
		if (files->dump_inodes[i] == marker->inode)
			return;
	}
	tail.fd = files->nr_dumps < JIT_MAX_DUMPS ? ns_paths_open_dump(marker) : -1;
	if (tail.fd < 0 || tail.fd >= files->fd_limit) {
		files->open_errors[JIT_DUMPS] = JIT_UNREADABLE;
		close_fd(&tail.fd);
		return;
	}
	files->dump_inodes[files->nr_dumps] = marker->inode;
	files->dumps[files->nr_dumps++] = (struct jitdump){
		.tail = tail,
		.start_time = files->map.start_time,
		.clock_offset = files->paths.clock_offset,
		.origin = origin,
	};
	files->has_file = true;
	files->polled = 0;
}

/* It is opened anew each time, in case it has been replaced. The old one serves if it is gone. */
static void poll_map(struct jit_files *files)
{
	struct tail *tail = &files->map.tail;
	uint64_t now = monotonic_ns();
	int fd = ns_paths_open_map(&files->paths, &files->open_errors[JIT_MAP]);

	if (fd >= 0) {
		close_fd(&tail->fd);
		tail->fd = fd;
	}
	if (tail->fd < 0) {
		tail->polled = now;
		return;
	}
	perfmap_poll(&files->map, &files->tables[JIT_MAP], files->ended);
	files->has_file |= files->tables[JIT_MAP].memory_used != 0;
	if (tail->fd >= files->fd_limit)
		close_fd(&tail->fd);
}

static void poll_files(struct jit_files *files)
{
	uint64_t incomplete_from = NEVER;

	files->polled = monotonic_ns();
	for (int i = 0; i < JIT_NR_TABLES; i++)
		files->tables[i].steps = JIT_MAX_STEPS;
	if (files->closed)
		return;
	for (unsigned int i = 0; i < files->nr_dumps; i++) {
		jitdump_poll(&files->dumps[i], &files->tables[JIT_DUMPS]);
		incomplete_from = MIN(incomplete_from, files->dumps[i].incomplete_from);
	}
	jit_table_set_incomplete(&files->tables[JIT_DUMPS], incomplete_from);
	poll_map(files);
	if (files->ended)
		close_files(files);
}

void jit_files_poll(struct jit_files *files, uint64_t time)
{
	for (int i = 0; files && i <= JIT_MAX_ANCESTORS; i++, files = files->parent) {
		if (files->polled <= time)
			poll_files(files);
	}
}

void jit_files_end(struct jit_files *files, uint64_t time, bool replaced)
{
	for (int i = 0; i < JIT_NR_TABLES; i++) {
		files->tables[i].end = time;
		files->tables[i].replaced = replaced;
		files->tables[i].changes++;
	}
	files->ended = true;
	files->polled = 0;
}

uint64_t jit_files_changes(const struct jit_files *files)
{
	uint64_t changes = 0;

	for (int i = 0; files && i <= JIT_MAX_ANCESTORS; i++, files = files->parent)
		changes += files->tables[JIT_DUMPS].changes + files->tables[JIT_MAP].changes;
	return changes;
}

/* Sets *@final if the process has, or may have, put code of its own at the address. */
static const struct jit_code *resolve_own(struct jit_files *files, uint64_t address,
					  uint64_t first, uint64_t last,
					  struct jit_match *matches, bool *final)
{
	const struct jit_code *found = NULL;

	*final = false;
	for (int i = 0; i < JIT_NR_TABLES; i++) {
		struct jit_table *table = &files->tables[i];
		const struct jit_code *code;

		code = jit_table_resolve(table, address, first, last, &matches[i]);
		found = found ?: code;
		*final |= matches[i].code || matches[i].since || last >= table->incomplete_from;
	}
	return found;
}

/*
 * What a parent announced after the fork was never in the child. If it cannot
 * be told whether the fork or the announcement came first, *@certain is left alone.
 */
static const struct jit_code *inherited(struct jit_files *files, uint64_t address,
					bool *certain)
{
	bool final = false;

	for (int i = 0; files->parent && !final && i < JIT_MAX_ANCESTORS; i++) {
		struct jit_match matches[JIT_NR_TABLES] = {};
		uint64_t time = files->fork_time;
		const struct jit_code *code;

		files = files->parent;
		code = resolve_own(files, address, time, time, matches, &final);
		if (code && code->when.from <= time) {
			*certain = code->when.written <= time;
			return code;
		}
	}
	return NULL;
}

const struct jit_code *jit_files_resolve(struct jit_files *files, uint64_t address,
					 uint64_t first, uint64_t last,
					 struct jit_match matches[JIT_NR_TABLES])
{
	bool certain = false, final;
	const struct jit_code *parents = inherited(files, address, &certain), *code;

	for (int i = 0; i < JIT_NR_TABLES; i++)
		matches[i].occupied |= certain;
	code = resolve_own(files, address, first, last, matches, &final);
	if (code && code == matches[JIT_MAP].code && code->when.from > first + JIT_FILE_CLOCK_NS)
		files->tables[JIT_MAP].late = true;
	/* A child that announces its own code can only have inherited the rest. */
	return final ? code : certain || files->has_file ? parents : NULL;
}

enum jit_error jit_files_error(const struct jit_files *files, int table)
{
	if (table == JIT_MAP)
		return files->open_errors[table] ?: files->map.tail.error;
	for (unsigned int i = 0; i < files->nr_dumps; i++) {
		if (files->dumps[i].tail.error)
			return files->dumps[i].tail.error;
	}
	return files->open_errors[table];
}
