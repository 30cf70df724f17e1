// SPDX-License-Identifier: GPL-2.0
#include "doctor/bug_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "base/text.h"
#include "sys/credentials.h"
#include "sys/paths.h"

#define STEM "sep-bug-report"

static int refuse(const char *path, int errnum, struct error *err)
{
	bool misnamed = errnum == ENOENT || errnum == ENOTDIR;

	return error_set(err, misnamed ? STATUS_USAGE : status_of_errno(errnum),
			 "cannot write %s: %s. Choose another place with -out, or '-out -' for stdout.",
			 quoted(path),
			 errnum == ENOENT ? "its folder does not exist" : strerror(errnum));
}

static char *choose_path(const char *name)
{
	char __autofree *stem = NULL;
	struct stat status;

	if (name && (lstat(name, &status) || !S_ISDIR(status.st_mode)))
		return xstrdup(name);
	stem = concat(name ?: "", name && !ends_with(name, "/") ? "/" : "", STEM, NULL);
	return path_first_free(stem, "-", 3, ".txt");
}

/* Sets *@aside if there was a file, and it has been renamed. */
static int make_way(const char *path, char **aside, struct error *err)
{
	char __autofree *other = NULL;
	struct stat status;

	if (lstat(path, &status))
		return 0;
	if (!S_ISREG(status.st_mode))
		return error_set(err, STATUS_USAGE,
				 "%s is %s. Choose another name with -out, or '-out -' for stdout.",
				 quoted(path),
				 S_ISLNK(status.st_mode) ? "a link, which is not followed" : "not a file");
	if (!status.st_size)
		return unlink(path) ? refuse(path, errno, err) : 0;
	other = path_first_free(path, ".", 1, "");
	if (rename(path, other))
		return refuse(path, errno, err);
	*aside = xstrdup(other);
	return 0;
}

/* O_EXCL follows no link, not even one that was planted a moment ago. */
static int create(const char *path, const char *text, struct error *err)
{
	int __autoclose fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return refuse(path, errno, err);
	if (dprintf(fd, "%s", text) >= 0 && !fsync(fd))
		return 0;
	refuse(path, errno, err);
	unlink(path);
	return -1;
}

static int save(const char *path, const char *text, struct error *err)
{
	char __autofree *aside = NULL;
	int result = make_way(path, &aside, err) ?: create(path, text, err);

	if (aside && (!result || rename(aside, path)))
		log_alert("the earlier %s is now %s.", quoted(path), quoted(aside));
	return result;
}

char *bug_file_save(const char *name, const char *text, struct error *err)
{
	struct credentials __cleanup(credentials_free) owner;
	char *path;

	credentials_of_invoker(&owner);
	if (credentials_borrow(&owner, err))
		return NULL;
	path = choose_path(name);
	if (save(path, text, err)) {
		free(path);
		path = NULL;
	}
	credentials_return(&owner);
	return path;
}
