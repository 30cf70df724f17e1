// SPDX-License-Identifier: GPL-2.0
#include "collect/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/uplink.h"

#define SUFFIX		".tb7"
#define OLD_SUFFIX	".old"

char *outfile_path(const char *name)
{
	return xasprintf("%s%s", name, ends_with(name, SUFFIX) ? "" : SUFFIX);
}

char *outfile_expand(const char *name, const char *host, pid_t pid)
{
	struct utsname names = {};
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		xmalloc_failed(0);
	uname(&names);
	for (; *name; name++) {
		if (*name != '%' || !name[1] || !strchr("hp%", name[1]))
			putc(*name, out);
		else if (*++name == 'p')
			fprintf(out, "%d", pid);
		else if (*name == '%')
			putc('%', out);
		else
			for (const char *at = host ?: names.nodename; *at; at++)
				putc(*at == '/' ? '_' : *at, out);
	}
	fclose(out);
	return text;
}

static uint64_t modified_ns(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NSEC_PER_SEC + (uint64_t)status->st_mtim.tv_nsec;
}

char *outfile_newest(void)
{
	const struct dirent *entry;
	DIR *folder = opendir(".");
	uint64_t latest = 0;
	char *newest = NULL;
	struct stat status;

	if (!folder)
		return NULL;
	while ((entry = readdir(folder))) {
		if (!ends_with(entry->d_name, SUFFIX) || stat(entry->d_name, &status) ||
		    !S_ISREG(status.st_mode) || modified_ns(&status) < latest ||
		    (newest && modified_ns(&status) == latest &&
		     strverscmp(entry->d_name, newest) < 0))
			continue;
		free(newest);
		newest = xstrdup(entry->d_name);
		latest = modified_ns(&status);
	}
	closedir(folder);
	return newest;
}

static char *first_free_path(void)
{
	struct stat status;

	for (unsigned int number = 1;; number++) {
		char *path = xasprintf("sep%03u" SUFFIX, number);

		if (lstat(path, &status))
			return path;
		free(path);
	}
}

static int refuse(const char *path, int errnum, struct error *err)
{
	bool denied = status_of_errno(errnum) == STATUS_DENIED;
	bool full = errnum == ENOSPC || errnum == EDQUOT;

	if (errnum == EMFILE)
		return error_set(err, STATUS_FAILED, "cannot write %s: %s. Raise 'ulimit -n'.",
				 quoted(path), strerror(errnum));
	return error_set(err, denied ? STATUS_DENIED : full ? STATUS_FAILED : STATUS_USAGE,
			 "cannot write %s: %s. %s another place with -out.", quoted(path),
			 errnum == ENOENT ? "its folder does not exist" : strerror(errnum),
			 errnum == ENOENT ? "Create it, or choose" : "Choose");
}

/* A collection keeps its file locked. */
static bool is_being_written(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return locked;
}

/* Whether rename() would be allowed to move or overwrite what is at @path. */
static int check_replaceable(const char *path, const struct stat *folder, uid_t uid,
			     struct error *err)
{
	struct stat status;

	if (lstat(path, &status))
		return errno == ENOENT ? 0 : refuse(path, errno, err);
	if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		return error_set(err, STATUS_USAGE,
				 "%s exists and is not a file. Choose another name with -out.",
				 quoted(path));
	if (folder->st_mode & S_ISVTX && uid && uid != status.st_uid && uid != folder->st_uid)
		return refuse(path, EPERM, err);
	if (is_being_written(path))
		return error_set(err, STATUS_USAGE,
				 "another collection is writing %s. End it with 'sep -stop', or choose another name with -out.",
				 quoted(path));
	return 0;
}

static int check(const struct outfile *file, struct error *err)
{
	int folder_length = (int)(lbasename(file->path) - file->path);
	char *folder = xasprintf("%.*s.", folder_length, file->path);
	char *trial = xasprintf("%ssep-XXXXXX", folder);
	char *old = xasprintf("%s" OLD_SUFFIX, file->path);
	uid_t uid = file->owner.differs ? file->owner.uid : geteuid();
	int fd = mkostemp(trial, O_CLOEXEC), result;
	struct stat status = {};

	if (fd < 0 || unlink(trial) || write(fd, "", 1) != 1 || stat(folder, &status))
		result = refuse(file->path, errno, err);
	else
		result = check_replaceable(file->path, &status, uid, err);
	if (!result && !lstat(file->path, &(struct stat){}))
		result = check_replaceable(old, &status, uid, err);
	if (fd >= 0)
		close(fd);
	free(folder);
	free(trial);
	free(old);
	return result;
}

int outfile_prepare(struct outfile *file, const char *name, const char *host, pid_t pid,
		    struct error *err)
{
	char *expanded;
	int result;

	*file = (struct outfile){ .fd = -1, .numbered = !name };
	if (uplink) {
		file->path = xstrdup(uplink->name);
		return 0;
	}
	if (name && (!*lbasename(name) || !strcmp(name, "-")))
		return error_set(err, STATUS_USAGE,
				 "%s is not a name for a file. Give one, as in -out results/run1.",
				 quoted(name));
	identity_of_invoker(&file->owner);
	expanded = name ? outfile_expand(name, host, pid) : NULL;
	file->path = name ? outfile_path(expanded) : first_free_path();
	free(expanded);
	if (identity_borrow(&file->owner, err))
		return -1;
	result = check(file, err);
	identity_return(&file->owner);
	return result;
}

/* Returns 0 or an errno. */
static int create(struct outfile *file)
{
	char *old = xasprintf("%s" OLD_SUFFIX, file->path);
	int failure;

	/* Another collection can have taken the name while we waited for the PMU. */
	file->replaced = !file->numbered && !is_being_written(file->path) &&
			 !rename(file->path, old);
	for (;;) {
		file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (file->fd >= 0 || errno != EEXIST || !file->numbered)
			break;
		free(file->path);
		file->path = first_free_path();
	}
	failure = file->fd < 0 ? errno : 0;
	if (failure && file->replaced)
		renameat2(AT_FDCWD, old, AT_FDCWD, file->path, RENAME_NOREPLACE);
	free(old);
	return failure;
}

int outfile_create(struct outfile *file, struct error *err)
{
	int failure;

	if (uplink) {
		file->fd = uplink->file;
		return 0;
	}
	if (identity_borrow(&file->owner, err))
		return -1;
	failure = create(file);
	identity_return(&file->owner);
	if (failure)
		return refuse(file->path, failure, err);
	flock(file->fd, LOCK_EX | LOCK_NB);
	return 0;
}

int outfile_empty(struct outfile *file, struct error *err)
{
	uplink_tell(UPLINK_EMPTIED);
	if (ftruncate(file->fd, 0) || lseek(file->fd, 0, SEEK_SET))
		return refuse(file->path, errno, err);
	return 0;
}

void outfile_unlock(struct outfile *file)
{
	flock(file->fd, LOCK_UN);
	if (!file->discarded)
		uplink_tell(UPLINK_FINISHED);
}

void outfile_discard(struct outfile *file)
{
	char *old = xasprintf("%s" OLD_SUFFIX, file->path);
	struct stat ours, there;
	struct error err;

	file->discarded = true;
	uplink_tell(UPLINK_DISCARDED);
	if (!uplink && !identity_borrow(&file->owner, &err)) {
		if (!fstat(file->fd, &ours) && !lstat(file->path, &there) &&
		    ours.st_dev == there.st_dev && ours.st_ino == there.st_ino &&
		    (!file->replaced || rename(old, file->path)))
			unlink(file->path);
		identity_return(&file->owner);
	}
	free(old);
}

void outfile_close(struct outfile *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	identity_free(&file->owner);
}
