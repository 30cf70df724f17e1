// SPDX-License-Identifier: GPL-2.0
#include "sys/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"

#define SMALL (16U << 20)

static int open_on_disk(const char *folder, uint64_t size)
{
	char __autofree *name = NULL;
	struct statfs status;
	int fd;

	if (!folder || statfs(folder, &status) || status.f_type == TMPFS_MAGIC ||
	    status.f_type == RAMFS_MAGIC || status.f_bavail * (uint64_t)status.f_bsize < size)
		return -1;
	/* Not O_TMPFILE, which a cluster's file systems may lack. */
	name = concat(folder, "/sep-XXXXXX", NULL);
	fd = mkostemp(name, O_CLOEXEC);
	if (fd >= 0) {
		unlink(name);
		log_debug("a temporary file of about %lu MiB is in %s", size >> 20, folder);
	}
	return fd;
}

int scratch_open(uint64_t size, struct error *err)
{
	const char *const folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
	int fd = -1;

	for (size_t i = 0; i < ARRAY_SIZE(folders) && size > SMALL && fd < 0; i++)
		fd = open_on_disk(folders[i], size);
	if (fd < 0 && size > SMALL)
		log_info("keeping a temporary file of up to %lu MiB in memory. To spare that, set TMPDIR to a folder on a disk with room.",
			 size >> 20);
	if (fd < 0)
		fd = memfd_create("sep-scratch", MFD_CLOEXEC);
	return fd < 0 ? scratch_failed(errno, err) : fd;
}

int scratch_failed(int errnum, struct error *err)
{
	return error_set(err, STATUS_FAILED,
			 "cannot write a temporary file: %s. Set TMPDIR to a folder on a disk with room, or report fewer files at once.",
			 strerror(errnum));
}
