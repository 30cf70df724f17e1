// SPDX-License-Identifier: GPL-2.0
#include "runtime/ns_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "symbols/mapped_path.h"
#include "sys/procfs.h"

/* An O_PATH descriptor. A link on the way is followed as the process itself would. */
static int open_in_root(uint32_t pid, const char *path)
{
	int __autoclose root = -1;
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	char link[32];
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	root = open(link, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		fd = openat(root, path + 1, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return fd;
}

bool ns_paths_shares_file(uint32_t pid, const char *path)
{
	int __autoclose fd = open_in_root(pid, path);
	struct stat ours, theirs;

	return fd >= 0 && !fstat(fd, &theirs) && !stat(path, &ours) &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static uint64_t read_start_time(uint32_t pid)
{
	uint64_t tick_ns = NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t started = process_stat((pid_t)pid, STAT_START_TICKS) * tick_ns;
	uint64_t now = monotonic_ns(), age = clock_ns(CLOCK_BOOTTIME) - started;

	return age < now ? now - age : 0;
}

static bool read_ids(uint32_t pid, struct ns_paths *paths)
{
	char __autofree *text = xmalloc(1 << 20);	/* the list of groups can be long */
	char *uids, *pids;

	process_read((pid_t)pid, "status", text, 1 << 20);
	uids = strstr(text, "\nUid:");
	pids = strstr(text, "\nNSpid:");
	if (uids) {
		uids += strlen("\nUid:");
		for (size_t i = 0; i < ARRAY_SIZE(paths->owners); i++)
			paths->owners[i] = (uid_t)strtoul(uids, &uids, 10);
		paths->pid = pid;
	}
	if (uids && pids) {
		*strchrnul(pids + 1, '\n') = '\0';
		paths->nested = strchr(pids, '\t') != strrchr(pids, '\t');
		if (paths->nested)
			paths->pid = (uint32_t)strtoul(strrchr(pids, '\t'), NULL, 10);
	}
	return paths->pid;
}

static uint64_t read_clock_offset(uint32_t pid)
{
	char text[256], *at;
	uint64_t seconds;

	process_read((pid_t)pid, "timens_offsets", text, sizeof(text));
	at = strpbrk(text, "-0123456789");
	if (!at)
		return 0;
	seconds = (uint64_t)strtoll(at, &at, 10);
	return seconds * NSEC_PER_SEC + strtoull(at, NULL, 10);
}

static int open_tmp(uint32_t pid, int fd_limit)
{
	int fd = open_in_root(pid, "/tmp");
	struct stat theirs, ours;
	bool same;

	if (fd < 0)
		return NS_NO_TMP;
	same = !fstat(fd, &theirs) && !stat("/tmp", &ours) && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
	if (!same && fd < fd_limit)
		return fd;
	close(fd);
	return same ? NS_OUR_TMP : NS_NO_TMP;
}

bool ns_paths_probe(struct ns_paths *paths, uint32_t pid, uint64_t time, int fd_limit)
{
	uint64_t start_time = read_start_time(pid);

	*paths = (struct ns_paths){ .tmp = NS_NO_TMP };
	if (start_time > time || !read_ids(pid, paths))
		return false;
	paths->start_time = start_time;
	paths->clock_offset = read_clock_offset(pid);
	paths->tmp = open_tmp(pid, fd_limit);
	return true;
}

void ns_paths_inherit(struct ns_paths *paths, uint32_t pid, const struct ns_paths *ancestor)
{
	if (!paths->pid) {
		memcpy(paths->owners, ancestor->owners, sizeof(paths->owners));
		paths->nested = ancestor->nested;
		paths->pid = ancestor->nested ? 0 : pid;
	}
	paths->clock_offset = ancestor->clock_offset;
	if (paths->nested != ancestor->nested)
		return;
	paths->tmp = ancestor->tmp < 0 ? ancestor->tmp : fcntl(ancestor->tmp, F_DUPFD_CLOEXEC, 0);
	if (ancestor->tmp >= 0 && paths->tmp < 0)
		paths->tmp = NS_NO_TMP;
}

void ns_paths_close(struct ns_paths *paths)
{
	close_fd(&paths->tmp);
	paths->tmp = NS_NO_TMP;
}

static bool may_own(const struct ns_paths *paths, uid_t uid)
{
	return !uid || uid == paths->owners[0] || uid == paths->owners[1] ||
	       uid == paths->owners[2];
}

int ns_paths_open_map(const struct ns_paths *paths, enum jit_error *error)
{
	struct stat status;
	char path[40];
	int fd;

	*error = JIT_OK;
	if (!paths->pid || paths->tmp == NS_NO_TMP)
		return -1;
	snprintf(path, sizeof(path), "%sperf-%u.map", paths->tmp < 0 ? "/tmp/" : "", paths->pid);
	fd = openat(paths->tmp < 0 ? AT_FDCWD : paths->tmp, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink > 1)
		*error = JIT_NOT_A_FILE;
	else if (!may_own(paths, status.st_uid))
		*error = JIT_FOREIGN;
	fd = reopen_to_read(fd, !*error);
	if (fd < 0 && !*error)
		*error = JIT_UNREADABLE;
	return fd;
}

/* An overlay can put its layer in the top bits of the number, and has a device of its own. */
static int open_if_marked(int handle, const struct sep_map *marker)
{
	struct stat status;

	return reopen_to_read(handle, !fstat(handle, &status) && S_ISREG(status.st_mode) &&
				    status.st_ino << 16 == marker->inode << 16);
}

int ns_paths_open_dump(const struct sep_map *marker)
{
	char link[80];
	int fd;

	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, marker->head.pid,
		 (uint64_t)marker->start, (uint64_t)(marker->start + marker->length));
	fd = open_if_marked(open(link, O_PATH | O_CLOEXEC), marker);
	if (fd < 0)
		fd = open_if_marked(open_in_root(marker->head.pid, marker->path), marker);
	if (fd < 0)
		fd = open_if_marked(open(marker->path, O_PATH | O_NOFOLLOW | O_CLOEXEC), marker);
	return fd;
}
