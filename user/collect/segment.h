/* SPDX-License-Identifier: GPL-2.0 */
/* A recorder and the file that it writes: a whole collection, or a stretch of one in memory. */
#ifndef SEP_COLLECT_SEGMENT_H
#define SEP_COLLECT_SEGMENT_H

#include <sys/types.h>

#include "profile/recorder.h"

struct segment {
	struct recorder *recorder;	/* NULL if there is no segment */
	int fd;
	uint64_t start, end;		/* it is up to date to @end */
};

uint64_t file_size(int fd);
/* Appends to @out from *@offset, which moves, up to @size. 0, or an errno: ENODATA if too short. */
int file_copy(int fd, uint64_t *offset, uint64_t size, int out);

/* An empty file in memory, or -1. */
int segment_memory(struct error *err);
uint64_t segment_size(const struct segment *segment);

int segment_refuse_write(int errnum, struct error *err);
/* Appends the bytes from @offset up to @size to @out. */
int segment_copy(const struct segment *segment, uint64_t offset, uint64_t size, int out,
		 struct error *err);

/*
 * A child in which a copy of a recorder can be finished while the parent goes
 * on. It dies with the parent, and so keeps no counter busy.
 */
pid_t segment_fork(struct error *err);
/* In that child: its recorder now writes to @out, after the file's first @size bytes. */
int segment_divert(const struct segment *segment, uint64_t size, int out, struct error *err);

/* Its recorder now writes to @out, which has all that it has written so far. */
int segment_redirect(const struct segment *segment, int out, struct error *err);

void segment_close(struct segment *segment);

#endif
