/* SPDX-License-Identifier: GPL-2.0 */
/* A recorder and the file that it writes: a whole collection, or a part of one. */
#ifndef SEP_COLLECT_SEGMENT_H
#define SEP_COLLECT_SEGMENT_H

#include <sys/types.h>

#include "profile/symbolize.h"
#include "source/source.h"

struct segment {
	const struct request *request;
	struct source *source;
	struct rule_table *rules;	/* outlasts the segment */
	struct scripts *scripts;	/* likewise; NULL if nothing is sampled */
	struct tb7_sink sink;		/* if it is set, there is no file */
	struct recorder *recorder;	/* NULL if there is no segment */
	pid_t launched;			/* the program, or 0 */
	int fd;
	uint64_t start, end;		/* it is up to date to @end */
};

/* Appends to @out from *@offset, which moves, up to @size. 0, or an errno: ENODATA if too short. */
int file_copy(int fd, uint64_t *offset, uint64_t size, int out);

/* An empty file in memory, or -1. */
int segment_memory(struct error *err);
/* Set @request and @source first. It writes to @file, or with -1 to its sink or to memory. */
int segment_open(struct segment *segment, int file, uint64_t time, struct error *err);
/* Looks up the symbols of its modules, with the files that its recorder holds. */
struct symbolizer segment_symbolizer(struct segment *segment);

int segment_refuse_write(int errnum, struct error *err);

/*
 * fork(), for symbolizing while the parent goes on sampling. The child dies with the parent, so
 * that its copies of the descriptors keep no counter busy.
 */
pid_t segment_fork(struct error *err);

/* Its recorder now writes to @out, which has all that it has written so far. */
int segment_redirect(const struct segment *segment, int out, struct error *err);

void segment_close(struct segment *segment);

#endif
