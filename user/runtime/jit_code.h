/* SPDX-License-Identifier: GPL-2.0 */
/* All the code that a JIT has announced, to find what was at an address at a given time. */
#ifndef SEP_RUNTIME_JIT_CODE_H
#define SEP_RUNTIME_JIT_CODE_H

#include <obstack.h>

#include "base/idmap.h"

#define JIT_MAX_STEPS		50000000
#define JIT_MAX_NAME		16384U
#define JIT_MAX_CODE_SIZE	(64U << 20)
#define JIT_MAX_MEMORY		(256U << 20)	/* bytes of memory for one table */

/* When code appeared. A jitdump gives one time for all four; a perf map only has bounds. */
struct jit_window {
	uint64_t floor;		/* not before this, even if it was announced late */
	uint64_t from;		/* not before this, if it was announced at once */
	uint64_t sure;		/* not after this */
	uint64_t written;	/* the file's mtime when it was read */
};

struct jit_line {
	uint32_t offset, number;
	const char *file;
};

struct jit_code {
	uint64_t start, size;
	struct jit_window when;
	const char *name;	/* NULL: what was here has moved away */
	const struct jit_line *lines;
	uint32_t nr_lines;
	uint64_t index;		/* a jitdump's number for it */
	int dump_fd;
	uint64_t dump_offset;	/* of its bytes in that file, or 0 */
};

/* The code that touches one page, oldest first. */
TAGGED_ARRAY(jit_page, const struct jit_code *);

struct jit_table {
	ARRAY(struct jit_page) pages;
	struct idmap page_numbers;
	struct obstack memory;
	size_t memory_used;
	uint64_t changes;	/* grows whenever a match may have changed */
	int64_t steps;		/* left for searching, until the next poll */
	bool late;		/* the JIT buffers its announcements */
	uint64_t incomplete_from;	/* a time from which announcements may be missing */
	uint64_t end;		/* of the process: what was written later is another's */
	bool replaced;		/* by exec, so that the next writer can follow at once */
};

/* What is known of one address over the times at which it was sampled. Begins as zeroes. */
struct jit_match {
	const struct jit_code *code;
	uint64_t since, until;	/* the times that it holds for; @until is 0 while it has no end */
	size_t seen;		/* how many of its page's entries have been applied */
	bool occupied;		/* some code was there, whether or not it is known which */
};

void jit_table_init(struct jit_table *table);
void jit_table_free(struct jit_table *table);

/* A copy that lasts as long as the table. A text is cut at JIT_MAX_NAME. */
void *jit_table_keep(struct jit_table *table, const void *data, size_t size);
const char *jit_table_keep_text(struct jit_table *table, const char *text, size_t length);

/* In order of time. What @code points to must be from jit_table_keep(). False if it is full. */
bool jit_table_add(struct jit_table *table, const struct jit_code *code);

/* The latest entry that has this start and index, or NULL. */
const struct jit_code *jit_table_find(struct jit_table *table, uint64_t start, uint64_t index);

/* The earliest time at which other code may have taken the place of any of @code, or NEVER. */
uint64_t jit_table_replaced(struct jit_table *table, const struct jit_code *code);

void jit_table_set_incomplete(struct jit_table *table, uint64_t time);

/* Brings @match up to date, and returns the code that was there from @first to @last, if any. */
const struct jit_code *jit_table_resolve(struct jit_table *table, uint64_t address, uint64_t first,
					 uint64_t last, struct jit_match *match);

const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address);

#endif
