// SPDX-License-Identifier: GPL-2.0
#include "symbols/binary_copy.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/util.h"

/* The limit holds for a file in memory too, and passing it raises SIGXFSZ. */
static bool may_write(uint64_t size)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

struct partial_copy partial_copy_begin(int fd, uint64_t offset, uint64_t size)
{
	struct partial_copy copy = { fd, -1, offset, size, binary_stamp(fd) };

	if (offset <= copy.stamp.size && size <= copy.stamp.size - offset && may_write(size))
		copy.to = memfd_create("binary", MFD_CLOEXEC);
	return copy;
}

uint64_t partial_copy_advance(struct partial_copy *copy, uint64_t most)
{
	uint64_t size = MIN(copy->left, most);
	off_t at = (off_t)copy->offset;

	copy->offset += size;
	copy->left -= size;
	while (copy->to >= 0 && (uint64_t)at < copy->offset) {
		if (sendfile(copy->to, copy->from, &at, copy->offset - (uint64_t)at) <= 0)
			close_fd(&copy->to);
	}
	if (copy->to < 0)
		copy->left = 0;
	return size;
}

int partial_copy_end(struct partial_copy *copy)
{
	struct timespec mtime = { (time_t)(copy->stamp.mtime / NSEC_PER_SEC),
				  (long)(copy->stamp.mtime % NSEC_PER_SEC) };
	int fd = copy->to;

	copy->to = -1;
	if (!binary_has_stamp(copy->from, copy->stamp) ||
	    futimens(fd, (struct timespec[]){ mtime, mtime }))
		close_fd(&fd);
	return fd;
}

int binary_copy(int fd, uint64_t offset, uint64_t size)
{
	struct partial_copy copy = partial_copy_begin(fd, offset, size);

	partial_copy_advance(&copy, size);
	return partial_copy_end(&copy);
}
