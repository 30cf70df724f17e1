/* SPDX-License-Identifier: GPL-2.0 */
/* A file that a JIT is still writing, read a batch at a time. Nothing in it is trusted. */
#ifndef SEP_RUNTIME_TAIL_H
#define SEP_RUNTIME_TAIL_H

#include "runtime/jit_code.h"

/* A file's time comes from a clock that moves once a tick, and can be this far behind. */
#define JIT_FILE_CLOCK_NS	(25 * NSEC_PER_MSEC)
#define TAIL_MAX_READ		(1U << 20)

enum jit_error {
	JIT_OK,
	JIT_TRUNCATED,		/* it ends within a record, for now */
	JIT_MALFORMED,
	JIT_TOO_LARGE,
	JIT_NOT_A_FILE,
	JIT_FOREIGN,
	JIT_UNREADABLE,
};

struct tail {
	int fd;
	uint64_t offset;	/* what comes before it has been taken */
	uint64_t size;
	uint64_t total;		/* bytes read, over every version of the file */
	uint64_t polled;	/* the time of the last poll, or of the process's start */
	struct jit_window when;	/* of the batch from @offset to @size */
	enum jit_error error;

	char *buffer;		/* during a batch */
	uint64_t buffer_offset;
	size_t buffered;
};

/* Begins a batch: sets @size and @when. False if it cannot be read, or has been given up. */
bool tail_begin(struct tail *tail);
void tail_end(struct tail *tail);

/* At most TAIL_MAX_READ bytes, which last until the next call. NULL if the file lacks them. */
const char *tail_read(struct tail *tail, uint64_t offset, size_t size);

#endif
