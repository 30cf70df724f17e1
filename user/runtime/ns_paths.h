/* SPDX-License-Identifier: GPL-2.0 */
/* Where a process writes its perf map or jitdump, as seen from outside its namespaces. */
#ifndef SEP_JIT_PLACE_H
#define SEP_JIT_PLACE_H

#include <sys/types.h>

#include "jit/feed.h"
#include "uapi/sepdrv.h"

#define PLACE_OUR_TMP	(-1)
#define PLACE_NO_TMP	(-2)

struct place {
	uint32_t pid;		/* in its own namespace; 0 if unknown */
	bool nested;		/* that namespace is not ours */
	int tmp;		/* a descriptor that outlives the process, or PLACE_*_TMP */
	uid_t owners[3];	/* who may own its map, besides root */
	uint64_t birth;
	uint64_t clock_offset;
};

/*
 * Describes the process that had @pid at @time. False if it is gone; if it is
 * only a zombie, @place->tmp is PLACE_NO_TMP. Keeps no descriptor from @fd_limit up.
 */
bool place_probe(struct place *place, uint32_t pid, uint64_t time, int fd_limit);
/* Fills in from a parent or ancestor what the probe of a dead process could not find. */
void place_inherit(struct place *place, uint32_t pid, const struct place *ancestor);
void place_close(struct place *place);

/* Opens the perf map, or returns -1. There is no *@trouble if there is no map. */
int place_open_map(const struct place *place, enum jit_trouble *trouble);

/* Opens the very file that @marker maps, or returns -1. */
int place_open_marked(const struct sep_map *marker);

#endif
