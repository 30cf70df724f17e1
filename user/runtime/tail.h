/* SPDX-License-Identifier: GPL-2.0 */
/* A file that a JIT is still writing, read a batch at a time. Nothing in it is trusted. */
#ifndef SEP_JIT_FEED_H
#define SEP_JIT_FEED_H

#include "jit/code.h"

/* A file's time comes from a clock that moves once a tick, and can be this far behind. */
#define JIT_FILE_CLOCK_NS	(25 * NSEC_PER_MSEC)
#define JIT_FEED_BUFFER		(1U << 20)

enum jit_trouble {
	JIT_FINE,
	JIT_TORN,		/* it ends within a record, for now */
	JIT_MALFORMED,
	JIT_TOO_LARGE,
	JIT_NOT_A_FILE,
	JIT_FOREIGN,
	JIT_UNREADABLE,
};

struct jit_feed {
	int fd;
	uint64_t offset;	/* what comes before it has been taken */
	uint64_t size;
	uint64_t total;		/* bytes read, over every version of the file */
	uint64_t polled;	/* the time of the last look, or of the process's birth */
	struct jit_window when;	/* of the batch from @offset to @size */
	enum jit_trouble trouble;

	char *buffer;		/* during a batch */
	uint64_t buffer_offset;
	size_t buffered;
};

/* Looks at the file, and sets @when. False if it cannot be read, or has been given up. */
bool jit_feed_begin(struct jit_feed *feed);
void jit_feed_end(struct jit_feed *feed);

/* At most JIT_FEED_BUFFER bytes, which last until the next call. NULL if the file lacks them. */
const char *jit_feed_read(struct jit_feed *feed, uint64_t offset, size_t size);

#endif
