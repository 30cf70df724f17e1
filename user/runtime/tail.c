// SPDX-License-Identifier: GPL-2.0
#include "runtime/tail.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_AHEAD	(64U << 10)

/* CLOCK_REALTIME less CLOCK_MONOTONIC. */
static uint64_t wall_offset(void)
{
	uint64_t before, wall, after;
	int tries = 4;

	do {
		before = monotonic_ns();
		wall = clock_ns(CLOCK_REALTIME);
		after = monotonic_ns();
	} while (after - before > NSEC_PER_MSEC / 10 && --tries);
	return wall - after;
}

bool tail_begin(struct tail *tail)
{
	uint64_t before = monotonic_ns(), after, written;
	struct stat status;

	if (tail->error == JIT_MALFORMED || tail->error == JIT_TOO_LARGE ||
	    fstat(tail->fd, &status))
		return false;
	after = monotonic_ns();
	written = (uint64_t)status.st_mtim.tv_sec * NSEC_PER_SEC +
		  (uint64_t)status.st_mtim.tv_nsec - wall_offset();
	if ((int64_t)written < 0)
		written = 0;
	tail->size = (uint64_t)status.st_size;
	tail->when.from = tail->polled;
	tail->when.written = MIN(written, after);
	tail->when.sure = after;
	/* Some file systems keep whole seconds, and a writer can set any time. */
	if (status.st_mtim.tv_nsec && written + JIT_FILE_CLOCK_NS >= tail->polled)
		tail->when.sure = MIN(after, written + JIT_FILE_CLOCK_NS);
	tail->polled = before;
	return true;
}

void tail_end(struct tail *tail)
{
	free(tail->buffer);
	tail->buffer = NULL;
	tail->buffered = 0;
}

const char *tail_read(struct tail *tail, uint64_t offset, size_t size)
{
	ssize_t got;

	if (size > TAIL_MAX_READ || offset > tail->size || size > tail->size - offset)
		return NULL;
	if (tail->buffer && offset >= tail->buffer_offset &&
	    offset + size <= tail->buffer_offset + tail->buffered)
		return tail->buffer + (offset - tail->buffer_offset);
	tail->buffered = MIN(size + READ_AHEAD, tail->size - offset);
	tail->buffer = xrealloc(tail->buffer, tail->buffered);
	got = pread(tail->fd, tail->buffer, tail->buffered, (off_t)offset);
	tail->buffer_offset = offset;
	tail->buffered = got < 0 ? 0 : (size_t)got;
	tail->total += tail->buffered;
	return tail->buffered < size ? NULL : tail->buffer;
}
