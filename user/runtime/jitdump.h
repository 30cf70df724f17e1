/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a jitdump, as Linux's tools/perf/Documentation/jitdump-specification.txt defines it. */
#ifndef SEP_RUNTIME_JITDUMP_H
#define SEP_RUNTIME_JITDUMP_H

#include "runtime/tail.h"
#include "runtime/x86_tsc.h"

#define JITDUMP_MAX_BYTES	(UINT64_C(4) << 30)

struct jitdump {
	struct tail tail;
	uint64_t start_time;	/* of the process: no record can be older */
	uint64_t clock_offset;	/* of its time namespace */
	struct x86_tsc origin;	/* an earlier reading, to measure the counter's rate */
	uint64_t incomplete_from;	/* as in struct jit_table */

	bool counts_cycles;
	uint32_t line_bias;
	uint64_t latest;	/* the time of the last record */
	struct x86_tsc now;

	/* The lines for the code that will be loaded at @lines_for. */
	const struct jit_line *lines;
	uint32_t nr_lines;
	uint64_t lines_for;
};

/* Adds to @table what is new, and sets @dump->incomplete_from. */
void jitdump_poll(struct jitdump *dump, struct jit_table *table);

#endif
