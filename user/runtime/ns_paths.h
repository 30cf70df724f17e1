/* SPDX-License-Identifier: GPL-2.0 */
/* A process's perf map, jitdump and scripts, as seen from outside its namespaces. */
#ifndef SEP_RUNTIME_NS_PATHS_H
#define SEP_RUNTIME_NS_PATHS_H

#include <sys/types.h>

#include "runtime/tail.h"
#include "uapi/sepdrv.h"

#define NS_OUR_TMP	(-1)
#define NS_NO_TMP	(-2)

struct ns_paths {
	uint32_t pid;		/* in its own namespace; 0 if unknown */
	bool nested;		/* that namespace is not ours */
	int tmp;		/* a descriptor that outlives the process, or NS_*_TMP */
	uid_t owners[3];	/* who may own its map, besides root */
	uint64_t start_time;
	uint64_t clock_offset;
};

/*
 * Describes the process that had @pid at @time. False if it is gone; if it is
 * only a zombie, @paths->tmp is NS_NO_TMP. Keeps no descriptor from @fd_limit up.
 */
bool ns_paths_probe(struct ns_paths *paths, uint32_t pid, uint64_t time, int fd_limit);
/* Fills in from a parent or ancestor what the probe of a dead process could not find. */
void ns_paths_inherit(struct ns_paths *paths, uint32_t pid, const struct ns_paths *ancestor);
void ns_paths_close(struct ns_paths *paths);

/* Opens the perf map, or returns -1. There is no *@error if there is no map. */
int ns_paths_open_map(const struct ns_paths *paths, enum jit_error *error);

/* Opens the very file that @marker maps, or returns -1. */
int ns_paths_open_dump(const struct sep_map *marker);

/* Whether @path leads to one and the same file for that process and for us. */
bool ns_paths_shares_file(uint32_t pid, const char *path);

#endif
