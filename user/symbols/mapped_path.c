// SPDX-License-Identifier: GPL-2.0
#include "symbols/mapped_path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/idmap.h"
#include "sys/procfs.h"

#define MAX_ROOTS	1024
#define MAX_DESCRIPTORS	4096
/* So that at most a twentieth of the time goes into listing the roots. */
#define REST_FACTOR	20

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_nsec;
}

int reopen_to_read(int handle, bool suitable)
{
	char link[32];
	int fd;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = suitable ? open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	close_fd(&handle);
	return fd;
}

/* Requiring a size keeps out the likes of /proc/kmsg. */
int binary_open(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;

	return reopen_to_read(handle, !fstat(handle, &status) && S_ISREG(status.st_mode) &&
				      status.st_size > 0);
}

bool binary_is_injected(const char *path)
{
	return !fnmatch("jitted-[0-9]*-*.so", lbasename(path), 0);
}

bool binary_is_from_a_package(const char *path)
{
	static const char *const prefixes[] = { "/usr/", "/lib", "/bin/", "/sbin/" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0;
	}
	return false;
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

/* stat() and /proc/PID/maps can disagree on a file's device, so map it and see what maps says. */
static bool maps_alike(int fd, const struct binary_identity *identity)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	char start[24], tail[64];
	bool alike = false;

	PROC_LINES(maps, "/proc/self/maps");

	if (page == MAP_FAILED)
		return false;
	snprintf(start, sizeof(start), "%08" PRIxPTR "-", (uintptr_t)page);
	snprintf(tail, sizeof(tail), " 00000000 %02x:%02x %" PRIu64 " ", identity->major,
		 identity->minor, identity->inode);
	while (proc_lines_next(&maps)) {
		const char *rest = strstr(maps.line, " ---p");

		if (rest && !strncmp(maps.line, start, strlen(start)))
			alike = !strncmp(rest + strlen(" ---p"), tail, strlen(tail));
	}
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

bool binary_has_identity(int fd, const struct binary_identity *identity)
{
	struct stat status;

	return !fstat(fd, &status) && is_same_file(fd, &status, identity);
}

/* A time in the future comes from another machine's clock, and says nothing. */
static bool is_since(struct timespec time, uint64_t wall_time)
{
	return nanoseconds(time) > wall_time && nanoseconds(time) <= clock_ns(CLOCK_REALTIME);
}

/*
 * Writing over a file keeps its identity, and can set its mtime back. Its ctime shows the
 * write, but unlinking changes that too, so a file that is still @mapped is judged by its mtime.
 */
static int open_checked(const char *path, const struct binary_identity *identity,
			uint64_t wall_time, bool mapped)
{
	int fd = binary_open(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !is_same_file(fd, &status, identity) ||
	    is_since(mapped ? status.st_mtim : status.st_ctim, wall_time))
		close_fd(&fd);
	return fd;
}

static int open_under(uint32_t pid, const struct binary_identity *identity, uint64_t wall_time)
{
	char __autofree *rooted = xasprintf("/proc/%u/root%s", pid, identity->path);

	return open_checked(rooted, identity, wall_time, false);
}

/* Adds the root folder that @link leads to, and tells whether it was new. */
static bool add_root(struct idmap *roots, const char *link)
{
	size_t known = roots->keys.count;
	struct statx status;
	uint64_t mount;

	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return false;
	mount = status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : status.stx_dev_minor;
	return idmap_get(roots, mount, status.stx_ino) == known;
}

bool mount_root_differs(uint32_t pid)
{
	struct idmap __cleanup(idmap_free) roots = {};
	char link[32];

	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	return add_root(&roots, "/proc/self/root") && add_root(&roots, link);
}

static void list_roots(uint32_t *pids)
{
	struct pids __autofree processes = proc_list("/proc");
	struct idmap __cleanup(idmap_free) roots = {};
	size_t count = 0;
	char link[32];

	add_root(&roots, "/proc/self/root");
	for (size_t i = 0; i < processes.count && count < MAX_ROOTS; i++) {
		snprintf(link, sizeof(link), "/proc/%d/root", processes.items[i]);
		if (add_root(&roots, link))
			pids[count++] = (uint32_t)processes.items[i];
	}
	pids[count] = 0;
}

const uint32_t *mount_roots_list(void)
{
	static uint32_t pids[MAX_ROOTS + 1];
	static uint64_t stale_time;
	uint64_t start = monotonic_ns();

	if (start >= stale_time) {
		list_roots(pids);
		stale_time = start + REST_FACTOR * (monotonic_ns() - start);
	}
	return pids;
}

/*
 * The process is gone, but its container may not be. Under an overlay a file is
 * known by its inode number alone, so if two containers have different ones, neither is used.
 */
static int open_in_any_root(const struct binary_identity *identity, uint64_t wall_time)
{
	bool disputed = false;
	int found = -1;

	for (const uint32_t *pid = mount_roots_list(); *pid && !disputed; pid++) {
		int fd = open_under(*pid, identity, wall_time);
		struct binary_stamp stamp = binary_stamp(fd);

		disputed = fd >= 0 && found >= 0 && !binary_has_stamp(found, stamp);
		if (found < 0)
			found = fd;
		else
			close_fd(&fd);
	}
	if (disputed)
		close_fd(&found);
	return found;
}

/* A memfd has no path, but the process may still have it open. */
static int open_descriptor(uint32_t pid, const struct binary_identity *identity, uint64_t wall_time)
{
	char __autofree *folder = xasprintf("/proc/%u/fd", pid);
	struct pids __autofree numbers = proc_list(folder);
	int fd = -1;

	for (size_t i = 0; i < numbers.count && i < MAX_DESCRIPTORS && fd < 0; i++) {
		char __autofree *link = xasprintf("%s/%d", folder, numbers.items[i]);
		struct statx status;

		if (!statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO, &status) &&
		    status.stx_ino == identity->inode)
			fd = open_checked(link, identity, wall_time, true);
	}
	return fd;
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
	if (fd < 0 && ends_with(identity->path, " (deleted)"))
		fd = open_descriptor(mapping->pid, identity, mapping->wall_time);
	if (fd >= 0)
		return fd;

	fd = open_under(mapping->pid, identity, mapping->wall_time);
	if (fd < 0)
		fd = open_checked(identity->path, identity, mapping->wall_time, false);
	return fd >= 0 ? fd : open_in_any_root(identity, mapping->wall_time);
}
