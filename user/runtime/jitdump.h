/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a jitdump, as Linux's tools/perf/Documentation/jitdump-specification.txt defines it. */
#ifndef SEP_JIT_JITDUMP_H
#define SEP_JIT_JITDUMP_H

#include "jit/feed.h"

#define JITDUMP_MAX_BYTES	(UINT64_C(4) << 30)

/* Both clocks at one moment. */
struct jit_tsc {
	uint64_t cycles, time;
};

struct jitdump {
	struct jit_feed feed;
	uint64_t birth;		/* of the process: no record can be older */
	uint64_t clock_offset;	/* of its time namespace */
	struct jit_tsc origin;	/* from some time ago */
	uint64_t blind;		/* as in struct jit_table */

	bool counts_cycles;
	uint32_t line_bias;
	uint64_t latest;	/* the time of the last record */
	struct jit_tsc now;

	/* The lines for the code that will be loaded at @lines_for. */
	const struct jit_line *lines;
	uint32_t nr_lines;
	uint64_t lines_for;
};

struct jit_tsc jit_tsc_read(void);

/* Adds to @table what is new, and sets @dump->blind. */
void jitdump_poll(struct jitdump *dump, struct jit_table *table);

#endif
