/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampled addresses of one process's generated code. A sample needs its
 * location at once, and its name may be announced long after. So an address
 * gets a location in a new version whenever its code may have changed, and
 * each location is named, renamed or unnamed as more becomes known.
 */
#ifndef SEP_JIT_SITES_H
#define SEP_JIT_SITES_H

#include "jit/sources.h"
#include "profile/intern.h"
#include "profile/space.h"

#define JIT_MAX_SITES	(1U << 20)

struct jit_kind;
struct jit_site;

struct jit_sites {
	struct tb7_writer *writer;
	struct jit_sources *sources;
	uint32_t process;	/* its row */

	htab_t current;		/* by address */
	htab_t texts;
	struct intern mapped;

	ARRAY(struct jit_site *) open;	/* whose names can still change */
	ARRAY(struct jit_kind *) kinds;
	uint64_t changes;	/* of the sources, at the last poll */
	uint64_t named;		/* and when names were last written */
	size_t nr_named;	/* of @open */
};

struct jit_sites *jit_sites_new(struct tb7_writer *writer, struct jit_sources *sources,
				uint32_t process);
void jit_sites_free(struct jit_sites *sites);

/* The location of @address at @time, in modules called @path. 0 if there are too many. */
uint32_t jit_sites_locate(struct jit_sites *sites, const struct mapping *mapping, const char *path,
			  uint64_t address, uint64_t time);

/* Reads the sources if they are older than @time, and queues the names that have changed. */
void jit_sites_name(struct jit_sites *sites, uint64_t time);

#endif
