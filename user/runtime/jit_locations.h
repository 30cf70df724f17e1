/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampled addresses in one process's generated code. A sample needs its location at once, but
 * the JIT may announce the code's name much later. So an address gets a new location, in a new
 * version of its module, whenever its code may have changed, and each location's symbol is written,
 * replaced or withdrawn as more becomes known.
 */
#ifndef SEP_RUNTIME_JIT_LOCATIONS_H
#define SEP_RUNTIME_JIT_LOCATIONS_H

#include "base/idmap.h"
#include "machine/maps.h"
#include "runtime/jit_bytes.h"

/* It is from malloc(), and begins as zeroes but for the first four members. */
struct jit_locations {
	struct tb7_writer *writer;
	struct jit_files *files;
	uint32_t process;	/* its row */
	struct jit_bytes bytes;

	struct idmap addresses;

	ARRAY(struct jit_location *) current;	/* by number in @addresses */
	ARRAY(struct jit_location *) open;	/* whose symbols can still change */
	ARRAY(uint32_t) rows;			/* by number in @row_keys */
	struct idmap row_keys, paths, texts;

	uint64_t changes;		/* of the files, at the last poll */
	uint64_t written_changes;	/* and when symbols were last written */
	size_t nr_written;		/* of @open */
};

void jit_locations_free(struct jit_locations *set);

/* The location of @address at @time, in modules called @path. 0 if there are too many. */
uint32_t jit_locations_get(struct jit_locations *set, const struct mapping *mapping,
			   const char *path, uint64_t address, uint64_t time);

/* Polls the files unless that was done after @time, and queues the symbols that have changed. */
void jit_locations_symbolize(struct jit_locations *set, uint64_t time);

#endif
