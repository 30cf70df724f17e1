/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a perf map: lines of "START SIZE NAME", the numbers in hexadecimal. */
#ifndef SEP_RUNTIME_PERFMAP_H
#define SEP_RUNTIME_PERFMAP_H

#include "runtime/tail.h"

#define PERFMAP_MAX_BYTES	(512U << 20)

struct perfmap {
	struct tail tail;
	uint64_t start_time;	/* a file that is older is an earlier process's */
	uint64_t checksum;	/* of the end of what has been taken, to notice a rewrite */
	uint64_t size;		/* at the last poll */
	bool skipping;		/* the rest of a line that is too long */
};

/* Adds to @table what is new. With @ended, the last line needs no newline. */
void perfmap_poll(struct perfmap *map, struct jit_table *table, bool ended);

#endif
