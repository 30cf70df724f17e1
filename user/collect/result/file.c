// SPDX-License-Identifier: GPL-2.0
#include "collect/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/draft.h"
#include "collect/paths.h"
#include "collect/uplink.h"

char *outfile_path(const char *name)
{
	return xasprintf("%s%s", name, ends_with(name, OUTFILE_SUFFIX) ? "" : OUTFILE_SUFFIX);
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
		if (!ends_with(entry->d_name, OUTFILE_SUFFIX) || stat(entry->d_name, &status) ||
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

uint64_t outfile_tag(const char *path)
{
	char *absolute = path_absolute(path), *whole;
	struct utsname names = {};
	uint64_t tag;

	uname(&names);
	whole = concat(names.nodename, ":", absolute, NULL);
	tag = XXH64(whole, strlen(whole), 0);
	free(whole);
	free(absolute);
	return tag;
}

static char *first_free_path(void)
{
	return path_first_free("sep", "", 3, OUTFILE_SUFFIX);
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

bool outfile_is_being_written(const char *path)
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
	if (outfile_is_being_written(path))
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
	char *old = xasprintf("%s" EARLIER_SUFFIX, file->path);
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
	file->absolute = path_absolute(file->path);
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
	int failure = 0;

	/* Another collection can have taken the name while we waited for the PMU. */
	if (!file->numbered && !outfile_is_being_written(file->path))
		failure = earlier_make_way(&file->earlier, file->path);
	while (!failure) {
		file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (file->fd >= 0)
			return 0;
		failure = errno;
		if (failure == EEXIST && file->numbered) {
			free(file->path);
			free(file->absolute);
			file->path = first_free_path();
			file->absolute = path_absolute(file->path);
			failure = 0;
		}
	}
	earlier_restore(&file->earlier);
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
	/* The launched program runs already, and has removed the folder. */
	if (failure == ENOENT) {
		file->fd = memfd_create("sep-removed", MFD_CLOEXEC);
		failure = file->fd < 0 ? ENOENT : 0;
	}
	if (failure)
		return refuse(file->path, failure, err);
	flock(file->fd, LOCK_EX | LOCK_NB);
	earlier_announce(&file->earlier);
	return 0;
}

bool outfile_is_at_path(const struct outfile *file)
{
	struct stat ours, there;

	return !fstat(file->fd, &ours) && !lstat(file->path, &there) &&
	       ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
}

bool outfile_is_intact(const struct outfile *file, uint64_t size)
{
	struct error ignored;
	struct stat status;
	bool intact;

	if (uplink)
		return true;
	if (fstat(file->fd, &status))
		return false;
	if (file->finished)
		return status.st_nlink && (uint64_t)status.st_size >= size;
	if ((uint64_t)status.st_size != size || identity_borrow(&file->owner, &ignored))
		return false;
	intact = outfile_is_at_path(file);
	identity_return(&file->owner);
	return intact;
}

int outfile_finish(struct outfile *file, struct error *err)
{
	if (!file->discarded && !file->finished && uplink_tell(UPLINK_FINISHED, err))
		return -1;
	flock(file->fd, LOCK_UN);
	file->finished = true;
	return 0;
}

void outfile_settle(struct outfile *file, bool failed)
{
	struct error ignored;

	if (!identity_borrow(&file->owner, &ignored)) {
		earlier_settle(&file->earlier, file->fd, failed);
		identity_return(&file->owner);
	}
}

void outfile_discard(struct outfile *file)
{
	struct error ignored;

	file->discarded = true;
	uplink_tell(UPLINK_DISCARDED, &ignored);
	draft_drop(file);
	if (!uplink && !identity_borrow(&file->owner, &ignored)) {
		if (outfile_is_at_path(file))
			unlink(file->path);
		earlier_restore(&file->earlier);
		identity_return(&file->owner);
	}
}

void outfile_close(struct outfile *file)
{
	draft_drop(file);
	if (file->fd >= 0)
		close(file->fd);
	if (file->replaced)
		close(file->first);
	if (file->spool.open)
		close(file->spool.memory);
	free(file->path);
	free(file->absolute);
	earlier_free(&file->earlier);
	identity_free(&file->owner);
	*file = (struct outfile){ .fd = -1 };
}
