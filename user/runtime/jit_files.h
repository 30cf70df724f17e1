/* SPDX-License-Identifier: GPL-2.0 */
/* The perf map and the jitdumps of one process, and those of the process that forked it. */
#ifndef SEP_RUNTIME_JIT_FILES_H
#define SEP_RUNTIME_JIT_FILES_H

#include "runtime/jitdump.h"
#include "runtime/ns_paths.h"
#include "runtime/perfmap.h"

#define JIT_MAX_DUMPS		4
#define JIT_MAX_ANCESTORS	16

/* Where both name an address, the first wins. */
enum { JIT_DUMPS, JIT_MAP, JIT_NR_TABLES };

struct jit_files {
	unsigned int references;
	struct jit_files *parent;
	uint64_t fork_time;
	int fd_limit;

	struct ns_paths paths;
	struct jit_table tables[JIT_NR_TABLES];
	struct perfmap map;
	struct jitdump dumps[JIT_MAX_DUMPS];
	uint64_t dump_inodes[JIT_MAX_DUMPS];
	unsigned int nr_dumps;
	enum jit_error open_errors[JIT_NR_TABLES];	/* why a file was not opened */
	bool has_file;
	bool ended, closed;
	uint64_t polled;
};

/* Takes @paths over. No map that is older than @start_time is the process's own. */
struct jit_files *jit_files_new(const struct ns_paths *paths, uint64_t start_time, int fd_limit);
/* Both take NULL. */
struct jit_files *jit_files_get(struct jit_files *files);
void jit_files_put(struct jit_files *files);

void jit_files_add_dump(struct jit_files *files, const struct sep_map *marker,
			struct x86_tsc origin);

/* Reads what is new, unless that was done after @time. So do the ancestors. */
void jit_files_poll(struct jit_files *files, uint64_t time);

/* The process exited at @time, or was @replaced by exec. The next poll is the last. */
void jit_files_end(struct jit_files *files, uint64_t time, bool replaced);

/* A number that grows whenever a match may have changed. */
uint64_t jit_files_changes(const struct jit_files *files);

/* As jit_table_resolve(), over both tables and those of the ancestors. */
const struct jit_code *jit_files_resolve(struct jit_files *files, uint64_t address,
					 uint64_t first, uint64_t last,
					 struct jit_match matches[JIT_NR_TABLES]);

enum jit_error jit_files_error(const struct jit_files *files, int table);

#endif
