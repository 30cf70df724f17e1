// SPDX-License-Identifier: GPL-2.0
#include "symbols/binary.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/util.h"
#include "symbols/roots.h"

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_nsec;
}

/*
 * Merely opening a FIFO or a device can block or have effects, so the file is
 * looked at through O_PATH first. The size keeps out the likes of /proc/kmsg.
 */
int binary_open(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat status;
	char link[32];

	if (handle < 0)
		return -1;
	if (!fstat(handle, &status) && S_ISREG(status.st_mode) && status.st_size > 0) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(handle);
	return fd;
}

struct binary_stamp binary_stamp(int fd)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return (struct binary_stamp){};
	return (struct binary_stamp){
		.inode = status.st_ino,
		.size = (uint64_t)status.st_size,
		.mtime = nanoseconds(status.st_mtim),
	};
}

bool binary_has_stamp(int fd, struct binary_stamp stamp)
{
	struct binary_stamp now = binary_stamp(fd);

	return now.inode == stamp.inode && now.size == stamp.size && now.mtime == stamp.mtime;
}

/* Whether a mapping of @fd is described as @identity, where stat() says something else. */
static bool maps_alike(int fd, const struct binary_identity *identity)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	char *line = NULL, start[24], tail[64];
	bool alike = false;
	size_t size = 0;
	FILE *maps;

	if (page == MAP_FAILED)
		return false;
	snprintf(start, sizeof(start), "%08" PRIxPTR "-", (uintptr_t)page);
	snprintf(tail, sizeof(tail), " 00000000 %02x:%02x %" PRIu64 " ", identity->major,
		 identity->minor, identity->inode);
	maps = fopen("/proc/self/maps", "re");
	while (maps && getline(&line, &size, maps) > 0) {
		const char *rest = strstr(line, " ---p");

		if (rest && !strncmp(line, start, strlen(start)))
			alike = !strncmp(rest + strlen(" ---p"), tail, strlen(tail));
	}
	if (maps)
		fclose(maps);
	free(line);
	munmap(page, 1);
	return alike;
}

static bool is_same_file(int fd, const struct stat *status, const struct binary_identity *identity)
{
	struct statfs filesystem;
	long generation = 0;

	if (status->st_dev != makedev(identity->major, identity->minor) ||
	    status->st_ino != identity->inode) {
		/*
		 * A record may describe the file under an overlay, whose device
		 * cannot be learnt from above. Its inode number shows through,
		 * with the layer in the top bits if the mount has "xino".
		 */
		bool overlaid = !fstatfs(fd, &filesystem) &&
				filesystem.f_type == OVERLAYFS_SUPER_MAGIC &&
				status->st_ino << 16 == identity->inode << 16;

		if (!overlaid && !maps_alike(fd, identity))
			return false;
	}
	return !identity->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == identity->generation;
}

/* A time in the future comes from another machine's clock, and says nothing. */
static bool is_since(struct timespec time, uint64_t wall_time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return nanoseconds(time) > wall_time && nanoseconds(time) <= nanoseconds(now);
}

/*
 * Writing over a file keeps its identity, and can set its mtime back. Its ctime
 * tells, but unlinking moves that too, so a file that is still @mapped goes by
 * its mtime.
 */
static int open_checked(const char *path, const struct binary_identity *identity,
			uint64_t wall_time, bool mapped)
{
	int fd = binary_open(path);
	struct stat status;

	if (fd < 0)
		return -1;
	if (!fstat(fd, &status) && is_same_file(fd, &status, identity) &&
	    !is_since(mapped ? status.st_mtim : status.st_ctim, wall_time))
		return fd;
	close(fd);
	return -1;
}

static int open_under(uint32_t pid, const struct binary_identity *identity, uint64_t wall_time)
{
	char *rooted = xasprintf("/proc/%u/root%s", pid, identity->path);
	int fd = open_checked(rooted, identity, wall_time, false);

	free(rooted);
	return fd;
}

/*
 * The process is gone, but its container may not be. Under an overlay a file is
 * known by its inode number alone, so containers that disagree cancel out.
 */
static int open_in_any_root(const struct binary_identity *identity, uint64_t wall_time)
{
	bool disputed = false;
	int found = -1;

	for (const uint32_t *pid = roots_foreign(); *pid && !disputed; pid++) {
		int fd = open_under(*pid, identity, wall_time);
		struct binary_stamp stamp = binary_stamp(fd);

		disputed = fd >= 0 && found >= 0 && !binary_has_stamp(found, stamp);
		if (found < 0)
			found = fd;
		else if (fd >= 0)
			close(fd);
	}
	if (disputed)
		close(found);
	return disputed ? -1 : found;
}

int binary_open_mapped(const struct binary_identity *identity,
		       const struct binary_mapping *mapping)
{
	char link[80];
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
		 mapping->start, mapping->end);
	fd = open_checked(link, identity, mapping->wall_time, true);
	if (fd >= 0)
		return fd;

	/* map_files needs a capability. This does not, and also finds a deleted program. */
	snprintf(link, sizeof(link), "/proc/%u/exe", mapping->pid);
	fd = open_checked(link, identity, mapping->wall_time, true);
	if (fd >= 0)
		return fd;

	fd = open_under(mapping->pid, identity, mapping->wall_time);
	if (fd < 0)
		fd = open_checked(identity->path, identity, mapping->wall_time, false);
	return fd >= 0 ? fd : open_in_any_root(identity, mapping->wall_time);
}
