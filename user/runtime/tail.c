// SPDX-License-Identifier: GPL-2.0
#include "jit/feed.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_AHEAD	(64U << 10)

/* CLOCK_REALTIME less CLOCK_MONOTONIC. */
static uint64_t wall_offset(void)
{
	uint64_t before, after;
	struct timespec wall;
	int tries = 4;

	do {
		before = monotonic_ns();
		clock_gettime(CLOCK_REALTIME, &wall);
		after = monotonic_ns();
	} while (after - before > NSEC_PER_MSEC / 10 && --tries);
	return (uint64_t)wall.tv_sec * NSEC_PER_SEC + (uint64_t)wall.tv_nsec - after;
}

bool jit_feed_begin(struct jit_feed *feed)
{
	uint64_t before = monotonic_ns(), after, written;
	struct stat status;

	if (feed->trouble == JIT_MALFORMED || feed->trouble == JIT_TOO_LARGE ||
	    fstat(feed->fd, &status))
		return false;
	after = monotonic_ns();
	written = (uint64_t)status.st_mtim.tv_sec * NSEC_PER_SEC +
		  (uint64_t)status.st_mtim.tv_nsec - wall_offset();
	if ((int64_t)written < 0)
		written = 0;
	feed->size = (uint64_t)status.st_size;
	feed->when.from = feed->polled;
	feed->when.written = MIN(written, after);
	feed->when.sure = after;
	/* Some file systems keep whole seconds, and a writer can set any time. */
	if (status.st_mtim.tv_nsec && written + JIT_FILE_CLOCK_NS >= feed->polled)
		feed->when.sure = MIN(after, written + JIT_FILE_CLOCK_NS);
	feed->polled = before;
	return true;
}

void jit_feed_end(struct jit_feed *feed)
{
	free(feed->buffer);
	feed->buffer = NULL;
	feed->buffered = 0;
}

const char *jit_feed_read(struct jit_feed *feed, uint64_t offset, size_t size)
{
	ssize_t got;

	if (size > JIT_FEED_BUFFER || offset > feed->size || size > feed->size - offset)
		return NULL;
	if (feed->buffer && offset >= feed->buffer_offset &&
	    offset + size <= feed->buffer_offset + feed->buffered)
		return feed->buffer + (offset - feed->buffer_offset);
	feed->buffered = MIN(size + READ_AHEAD, feed->size - offset);
	feed->buffer = xrealloc(feed->buffer, feed->buffered);
	got = pread(feed->fd, feed->buffer, feed->buffered, (off_t)offset);
	feed->buffer_offset = offset;
	feed->buffered = got < 0 ? 0 : (size_t)got;
	feed->total += feed->buffered;
	return feed->buffered < size ? NULL : feed->buffer;
}
