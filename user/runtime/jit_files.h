/* SPDX-License-Identifier: GPL-2.0 */
/* The perf map and the jitdumps of one process, and those of the process that forked it. */
#ifndef SEP_JIT_SOURCES_H
#define SEP_JIT_SOURCES_H

#include "jit/jitdump.h"
#include "jit/perfmap.h"
#include "jit/place.h"

#define JIT_MAX_DUMPS		4
#define JIT_MAX_ANCESTORS	16

/* Where both name an address, the first is believed. */
enum { JIT_DUMPS, JIT_MAP, JIT_NR_TABLES };

struct jit_sources {
	unsigned int references;
	struct jit_sources *parent;
	uint64_t fork_time;
	int fd_limit;

	struct place place;
	struct jit_table tables[JIT_NR_TABLES];
	struct perfmap map;
	struct jitdump dumps[JIT_MAX_DUMPS];
	uint64_t dump_inodes[JIT_MAX_DUMPS];
	unsigned int nr_dumps;
	enum jit_trouble refusals[JIT_NR_TABLES];	/* why a file was not opened */
	bool has_file;
	bool ended, closed;
	uint64_t polled;
};

/* Takes @place over. No map that is older than @birth is the process's own. */
struct jit_sources *jit_sources_new(const struct place *place, uint64_t birth, int fd_limit);
/* Both take NULL. */
struct jit_sources *jit_sources_get(struct jit_sources *sources);
void jit_sources_put(struct jit_sources *sources);

void jit_sources_add_dump(struct jit_sources *sources, const struct sep_map *marker,
			  struct jit_tsc origin);

/* Reads what is new, unless that was done after @time. So do the ancestors. */
void jit_sources_poll(struct jit_sources *sources, uint64_t time);

/* The process exited at @time, or was @replaced by exec. The next poll is the last. */
void jit_sources_end(struct jit_sources *sources, uint64_t time, bool replaced);

/* A number that grows whenever a verdict may have changed. */
uint64_t jit_sources_changes(const struct jit_sources *sources);

/* As jit_table_judge(), over every source. */
const struct jit_code *jit_sources_judge(struct jit_sources *sources, uint64_t address,
					 uint64_t first, uint64_t last,
					 struct jit_verdict verdicts[JIT_NR_TABLES]);

enum jit_trouble jit_sources_trouble(const struct jit_sources *sources, int table);

#endif
