/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of binaries in memory, which stay as they are when the file is written over. */
#ifndef SEP_SYMBOLS_BINARY_COPY_H
#define SEP_SYMBOLS_BINARY_COPY_H

#include "symbols/mapped_path.h"

/* A copy that is made a piece at a time. */
struct partial_copy {
	int from, to;		/* @from stays the caller's. @to is -1 after a failure */
	uint64_t offset, left;
	struct binary_stamp stamp;
};

struct partial_copy partial_copy_begin(int fd, uint64_t offset, uint64_t size);
/* Copies up to @most bytes, and returns how many. Nothing is left after a failure. */
uint64_t partial_copy_advance(struct partial_copy *copy, uint64_t most);
/* Once nothing is left: as binary_copy(). */
int partial_copy_end(struct partial_copy *copy);

/*
 * A new file with @size bytes of @fd from @offset on, and with its mtime. -1 if they cannot be
 * read, or if the file changes meanwhile.
 */
int binary_copy(int fd, uint64_t offset, uint64_t size);

#endif
