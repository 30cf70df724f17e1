// SPDX-License-Identifier: GPL-2.0
#include "jit/place.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/process.h"

#define START_FIELD	22	/* of /proc/PID/stat */

/* An O_PATH descriptor. A link on the way is followed as the process itself would. */
static int open_in_root(uint32_t pid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	char link[32];
	int root, fd;

	snprintf(link, sizeof(link), "/proc/%u/root", pid);
	root = open(link, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		fd = openat(root, path + 1, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	close(root);
	return fd;
}

/* Takes @handle. Only a regular file may be opened: opening a FIFO or a device has effects. */
static int open_to_read(int handle, bool suitable)
{
	char link[32];
	int fd;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = suitable ? open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	close(handle);
	return fd;
}

static bool read_birth(uint32_t pid, uint64_t *birth)
{
	uint64_t ticks_ns = NSEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK), age, now;
	struct timespec uptime;
	char text[1024], *at;

	process_read((pid_t)pid, "stat", text, sizeof(text));
	at = strrchr(text, ')');
	for (int field = 2; at && field < START_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return false;
	now = monotonic_ns();
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	age = (uint64_t)uptime.tv_sec * NSEC_PER_SEC + (uint64_t)uptime.tv_nsec -
	      strtoull(at, NULL, 10) * ticks_ns;
	*birth = age < now ? now - age : 0;
	return true;
}

static bool read_ids(uint32_t pid, struct place *place)
{
	char *text = xmalloc(1 << 20), *uids, *pids;	/* the list of groups can be long */

	process_read((pid_t)pid, "status", text, 1 << 20);
	uids = strstr(text, "\nUid:");
	pids = strstr(text, "\nNSpid:");
	if (uids) {
		uids += strlen("\nUid:");
		for (size_t i = 0; i < ARRAY_SIZE(place->owners); i++)
			place->owners[i] = (uid_t)strtoul(uids, &uids, 10);
		place->pid = pid;
	}
	if (uids && pids) {
		*strchrnul(pids + 1, '\n') = '\0';
		place->nested = strchr(pids, '\t') != strrchr(pids, '\t');
		if (place->nested)
			place->pid = (uint32_t)strtoul(strrchr(pids, '\t'), NULL, 10);
	}
	free(text);
	return place->pid;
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
		return PLACE_NO_TMP;
	same = !fstat(fd, &theirs) && !stat("/tmp", &ours) && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
	if (!same && fd < fd_limit)
		return fd;
	close(fd);
	return same ? PLACE_OUR_TMP : PLACE_NO_TMP;
}

bool place_probe(struct place *place, uint32_t pid, uint64_t time, int fd_limit)
{
	uint64_t birth;

	*place = (struct place){ .tmp = PLACE_NO_TMP };
	if (!read_birth(pid, &birth) || birth > time || !read_ids(pid, place))
		return false;
	place->birth = birth;
	place->clock_offset = read_clock_offset(pid);
	place->tmp = open_tmp(pid, fd_limit);
	return true;
}

void place_inherit(struct place *place, uint32_t pid, const struct place *ancestor)
{
	if (!place->pid) {
		memcpy(place->owners, ancestor->owners, sizeof(place->owners));
		place->nested = ancestor->nested;
		place->pid = ancestor->nested ? 0 : pid;
	}
	place->clock_offset = ancestor->clock_offset;
	if (place->nested != ancestor->nested)
		return;
	place->tmp = ancestor->tmp < 0 ? ancestor->tmp : fcntl(ancestor->tmp, F_DUPFD_CLOEXEC, 0);
	if (ancestor->tmp >= 0 && place->tmp < 0)
		place->tmp = PLACE_NO_TMP;
}

void place_close(struct place *place)
{
	if (place->tmp >= 0)
		close(place->tmp);
	place->tmp = PLACE_NO_TMP;
}

static bool may_own(const struct place *place, uid_t uid)
{
	for (size_t i = 0; i < ARRAY_SIZE(place->owners); i++) {
		if (place->owners[i] == uid)
			return true;
	}
	return !uid;
}

int place_open_map(const struct place *place, enum jit_trouble *trouble)
{
	struct stat status;
	char path[40];
	int fd;

	*trouble = JIT_FINE;
	if (!place->pid || place->tmp == PLACE_NO_TMP)
		return -1;
	snprintf(path, sizeof(path), "%sperf-%u.map", place->tmp < 0 ? "/tmp/" : "", place->pid);
	fd = openat(place->tmp < 0 ? AT_FDCWD : place->tmp, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_nlink > 1)
		*trouble = JIT_NOT_A_FILE;
	else if (!may_own(place, status.st_uid))
		*trouble = JIT_FOREIGN;
	fd = open_to_read(fd, !*trouble);
	if (fd < 0 && !*trouble)
		*trouble = JIT_UNREADABLE;
	return fd;
}

/* An overlay can put its layer in the top bits of the number, and has a device of its own. */
static int open_if_marked(int handle, const struct sep_map *marker)
{
	struct stat status;

	if (handle < 0)
		return -1;
	return open_to_read(handle, !fstat(handle, &status) && S_ISREG(status.st_mode) &&
				    status.st_ino << 16 == marker->inode << 16);
}

int place_open_marked(const struct sep_map *marker)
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
