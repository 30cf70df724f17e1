// SPDX-License-Identifier: GPL-2.0
/*
 * Adds symbols to a result file after its collection. The new chunks are built in memory and put in
 * with one write, so an interrupt does no harm. A torn last chunk is moved behind them: no byte is
 * lost, and the file stays marked as incomplete.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "profile/symbolize.h"

#define MAX_TAIL (TB7_CHUNK_HEAD_SIZE + TB7_MAX_BODY + TB7_CHECKSUM_SIZE)

static int write_failed(const char *path, struct error *err)
{
	return error_set(err, status_of_errno(errno),
			 "cannot add to %s: %s. It is as it was. Make room, or finalize a copy in another place.",
			 quoted(path), strerror(errno));
}

static bool put(int fd, const char *data, size_t size, uint64_t offset)
{
	while (size) {
		ssize_t done = pwrite(fd, data, size, (off_t)offset);

		if (done <= 0)
			return false;
		data += done;
		size -= (size_t)done;
		offset += (size_t)done;
	}
	return true;
}

/* Inserts the contents of @chunks before the last @tail bytes of @fd. Sets errno if it fails. */
static bool insert(int fd, int chunks, size_t tail)
{
	size_t size = file_size(chunks);
	uint64_t at = file_size(fd) - tail;
	char __autofree *data = xmalloc(size + tail);
	bool done = pread(chunks, data, size, 0) == (ssize_t)size &&
		    pread(fd, data + size, tail, (off_t)at) == (ssize_t)tail;

	/* A collector that waited for its program may be adding the status just now. */
	if (!tail)
		fcntl(fd, F_SETFL, O_APPEND);
	if (done && !put(fd, data, size + tail, at)) {
		int errnum = errno;

		if (!ftruncate(fd, (off_t)(at + tail)))
			put(fd, data + size, tail, at);
		errno = errnum;
		done = false;
	}
	return done;
}

/* Returns the number of modules that gained symbols, or -1. */
static long write_symbols(struct profile *profile, int chunks, const char *const *search_dirs,
			  struct error *err)
{
	struct tb7_writer *writer = tb7_writer_resume(chunks, profile->reader, err);
	struct tb7_end end = profile->end;
	long improved;

	if (!writer)
		return -1;
	improved = (long)symbolize_again(profile, writer,
					 &(struct symbolizer){ .late = true,
							       .search_dirs = search_dirs });
	if (profile->has_end && end.flags & TB7_END_UNNAMED) {
		end.flags &= ~(uint64_t)TB7_END_UNNAMED;
		tb7_add(writer, TB7_END, &end);
	}
	tb7_write(writer, NULL, 0);
	if (tb7_writer_check(writer, err))
		improved = error_set(err, STATUS_FAILED,
				     "there is no room for the names. The file is as it was. Raise 'ulimit -f', or free some memory.");
	tb7_writer_free(writer);
	return improved;
}

long finalize_file(struct profile *profile, int fd, const char *path,
		   const char *const *search_dirs, struct error *err)
{
	uint64_t whole, tail = 0;
	long improved;
	int chunks;

	if (tb7_reader_tail(profile->reader, &whole) != TB7_TAIL_NONE)
		tail = file_size(fd) - whole;
	if (tail > MAX_TAIL)
		return error_set(err, STATUS_FAILED,
				 "%s is damaged at byte %" PRIu64 ", and much follows that. Cut a copy of the file there, and finalize the copy.",
				 quoted(path), whole);
	chunks = memfd_create("names", MFD_CLOEXEC);
	if (chunks < 0)
		return write_failed(path, err);
	improved = write_symbols(profile, chunks, search_dirs, err);
	if (improved >= 0 && file_size(chunks) && !insert(fd, chunks, tail))
		improved = write_failed(path, err);
	close(chunks);
	return improved;
}
