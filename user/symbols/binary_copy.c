// SPDX-License-Identifier: GPL-2.0
#include "symbols/binary_copy.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/util.h"
#include "symbols/mapped_path.h"

/* The limit holds for a file in memory too, and passing it raises SIGXFSZ. */
static bool may_write(uint64_t size)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

int binary_copy(int fd, uint64_t offset, uint64_t size)
{
	struct binary_stamp stamp = binary_stamp(fd);
	struct timespec mtime = { (time_t)(stamp.mtime / NSEC_PER_SEC),
				  (long)(stamp.mtime % NSEC_PER_SEC) };
	off_t at = (off_t)offset;
	ssize_t sent;
	int copy;

	if (offset > stamp.size || size > stamp.size - offset || !may_write(size))
		return -1;
	copy = memfd_create("binary", MFD_CLOEXEC);
	while (size && (sent = sendfile(copy, fd, &at, size)) > 0)
		size -= (uint64_t)sent;
	if (size || !binary_has_stamp(fd, stamp) ||
	    futimens(copy, (struct timespec[]){ mtime, mtime }))
		close_fd(&copy);
	return copy;
}
