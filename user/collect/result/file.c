// SPDX-License-Identifier: GPL-2.0
#include "collect/result/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "sys/paths.h"

/* So that the second half of a program's "rm -r out && mkdir out" does not fail. */
#define FOLDER_GRACE_NS (400 * NSEC_PER_MSEC)

static void choose_path(struct result_file *file, const char *name)
{
	struct job_rank rank = job_rank_of_self();

	free(file->path);
	free(file->absolute);
	file->path = name ? result_file_path(name) : result_file_unnamed(&rank);
	file->absolute = path_absolute(file->path);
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
	if (result_file_is_being_written(path))
		return error_set(err, STATUS_USAGE,
				 "another collection is writing %s. End it with 'sep -stop', or choose another name with -out.",
				 quoted(path));
	return 0;
}

static int check(const struct result_file *file, struct error *err)
{
	char __autofree *folder = path_sibling(file->path, ".");
	char __autofree *trial = path_sibling(file->path, ".sep-XXXXXX");
	char __autofree *old = concat(file->path, BACKUP_SUFFIX, NULL);
	uid_t uid = file->owner.differs ? file->owner.uid : geteuid();
	int fd = mkostemp(trial, O_CLOEXEC);
	bool writable = fd >= 0 && !unlink(trial) && write(fd, "", 1) == 1;
	struct stat status;

	close_fd(&fd);
	if (!writable || stat(folder, &status))
		return refuse(file->path, errno, err);
	if (check_replaceable(file->path, &status, uid, err))
		return -1;
	return path_exists(file->path) ? check_replaceable(old, &status, uid, err) : 0;
}

int result_file_prepare(struct result_file *file, const char *name, const char *host, pid_t pid,
			struct error *err)
{
	struct job_rank rank = job_rank_of_self();
	char __autofree *expanded = NULL;
	int result;

	*file = (struct result_file){ .fd = -1, .numbered = !name };
	if (name && (!*lbasename(name) || !strcmp(name, "-")))
		return error_set(err, STATUS_USAGE,
				 "%s is not a name for a file. Give one, as in -out results/run1.",
				 quoted(name));
	if (name && !rank.is_rank && result_file_expands(name, 'r'))
		return error_set(err, STATUS_USAGE,
				 "%s has %%r, but this sep is no rank of a job. Put it after mpirun or srun, as in 'mpirun sep -start ...', or leave %%r out.",
				 quoted(name));
	credentials_of_invoker(&file->owner);
	expanded = name ? result_file_expand(name, host, pid, &rank) : NULL;
	choose_path(file, expanded);
	if (credentials_borrow(&file->owner, err))
		return -1;
	result = check(file, err);
	credentials_return(&file->owner);
	return result;
}

/* Returns 0 or an errno. */
static int create(struct result_file *file)
{
	int failure = 0;

	/* Another collection can have taken the name while we waited for the PMU. */
	if (!file->numbered && !result_file_is_being_written(file->path))
		failure = backup_make_way(&file->backup, file->path);
	while (!failure) {
		file->fd = open(file->path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (file->fd >= 0)
			return 0;
		failure = errno;
		if (failure == EEXIST && file->numbered) {
			choose_path(file, NULL);
			failure = 0;
		}
	}
	backup_restore(&file->backup);
	return failure;
}

static int local_create(struct result_file *file, struct error *err)
{
	int failure;

	if (credentials_borrow(&file->owner, err))
		return -1;
	failure = create(file);
	credentials_return(&file->owner);
	/* The launched program runs already, and has removed the folder. */
	if (failure == ENOENT) {
		file->fd = memfd_create("sep-removed", MFD_CLOEXEC);
		failure = file->fd < 0 ? ENOENT : 0;
	}
	if (failure)
		return refuse(file->path, failure, err);
	flock(file->fd, LOCK_EX | LOCK_NB);
	backup_announce(&file->backup);
	return 0;
}

/* Call this with the owner's rights. */
static bool is_at_path(const struct result_file *file)
{
	struct stat ours, there;

	return !fstat(file->fd, &ours) && !lstat(file->path, &there) &&
	       ours.st_dev == there.st_dev && ours.st_ino == there.st_ino;
}

static bool local_is_intact(const struct result_file *file, uint64_t size)
{
	struct stat status;
	bool intact;

	if (fstat(file->fd, &status))
		return false;
	if (file->finished)
		return status.st_nlink && (uint64_t)status.st_size >= size;
	if ((uint64_t)status.st_size != size || credentials_borrow(&file->owner, NULL))
		return false;
	intact = is_at_path(file);
	credentials_return(&file->owner);
	return intact;
}

static void local_discard(struct result_file *file)
{
	result_file_drop_replacement(file);
	if (credentials_borrow(&file->owner, NULL))
		return;
	if (is_at_path(file))
		unlink(file->path);
	backup_restore(&file->backup);
	credentials_return(&file->owner);
}

static void set_path(struct result_file *file, char *path)
{
	free(file->path);
	file->path = path;
}

static int create_replacement(struct result_file *file)
{
	char __autofree *path = path_sibling(file->path, ".sep-XXXXXX");

	file->replacement = mkostemp(path, O_APPEND | O_CLOEXEC);
	if (file->replacement < 0)
		return errno;
	file->replacement_path = xstrdup(path);
	return 0;
}

/* False if it is too early. */
static bool remake_folder(struct result_file *file, bool urgent)
{
	struct stat here;

	file->folder_missed = file->folder_missed ?: monotonic_ns();
	if (!urgent && monotonic_ns() < file->folder_missed + FOLDER_GRACE_NS)
		return false;
	if (file->absolute && (stat(".", &here) || !here.st_nlink))
		set_path(file, xstrdup(file->absolute));
	path_make_folders(file->path, 0777);
	return true;
}

static int local_open_replacement(struct result_file *file, bool urgent)
{
	int errnum = EPERM;

	result_file_drop_replacement(file);
	if (!credentials_borrow(&file->owner, NULL)) {
		errnum = create_replacement(file);
		if (errnum == ENOENT)
			errnum = remake_folder(file, urgent) ? create_replacement(file) : EAGAIN;
		credentials_return(&file->owner);
	}
	if (!errnum)
		file->folder_missed = 0;
	return errnum;
}

/* Someone else's file at our path is never overwritten: it is renamed, or we take a new name. */
static void clear_path(struct result_file *file)
{
	char __autofree *aside = NULL;
	struct stat status;

	if (lstat(file->path, &status) || is_at_path(file))
		return;
	aside = path_first_free(file->path, ".", 1, "");
	if (!file->finished && !S_ISDIR(status.st_mode) &&
	    !result_file_is_being_written(file->path) && !rename(file->path, aside)) {
		log_info("another file had taken the place of %s, and is now %s.",
			 quoted(file->path), quoted(aside));
	} else {
		char __autofree *stem =
			xstrndup(file->path, strlen(file->path) - strlen(RESULT_SUFFIX));
		char *other = path_first_free(stem, "-", 1, RESULT_SUFFIX);

		log_alert("%s has been taken, so the result goes to %s.", quoted(file->path),
			  quoted(other));
		set_path(file, other);
	}
}

static int local_commit_replacement(struct result_file *file)
{
	int errnum = EPERM;

	if (!file->finished)
		flock(file->replacement, LOCK_EX | LOCK_NB);
	if (!credentials_borrow(&file->owner, NULL)) {
		clear_path(file);
		errnum = rename(file->replacement_path, file->path) ? errno : 0;
		credentials_return(&file->owner);
	}
	if (errnum) {
		result_file_drop_replacement(file);
		return errnum == ENOENT ? EAGAIN : errnum;
	}
	flock(file->fd, LOCK_UN);
	if (file->replaced)
		close(file->fd);
	else
		file->original = file->fd;
	file->replaced = true;
	file->fd = file->replacement;
	free(file->replacement_path);
	file->replacement_path = NULL;
	return 0;
}

static const struct result_ops *ops_of(const struct result_file *file)
{
	static const struct result_ops local_ops = {
		.create = local_create,
		.is_intact = local_is_intact,
		.open_replacement = local_open_replacement,
		.commit_replacement = local_commit_replacement,
		.discard = local_discard,
	};

	return file->ops ?: &local_ops;
}

int result_file_create(struct result_file *file, struct error *err)
{
	return ops_of(file)->create(file, err);
}

bool result_file_is_intact(const struct result_file *file, uint64_t size)
{
	return !ops_of(file)->is_intact || ops_of(file)->is_intact(file, size);
}

int result_file_open_replacement(struct result_file *file, bool urgent)
{
	return ops_of(file)->open_replacement(file, urgent);
}

int result_file_commit_replacement(struct result_file *file)
{
	return ops_of(file)->commit_replacement(file);
}

void result_file_drop_replacement(struct result_file *file)
{
	if (!file->replacement_path)
		return;
	if (!credentials_borrow(&file->owner, NULL)) {
		unlink(file->replacement_path);
		credentials_return(&file->owner);
	}
	close(file->replacement);
	free(file->replacement_path);
	file->replacement_path = NULL;
}

void result_file_trim_original(const struct result_file *file)
{
	struct stat status;

	if (file->replaced && !fstat(file->original, &status) && !status.st_nlink && status.st_size)
		TEMP_FAILURE_RETRY(ftruncate(file->original, 0));
}

int result_file_finish(struct result_file *file, struct error *err)
{
	const struct result_ops *ops = ops_of(file);

	if (!file->discarded && !file->finished && ops->finish && ops->finish(file, err))
		return -1;
	flock(file->fd, LOCK_UN);
	file->finished = true;
	return 0;
}

void result_file_settle(struct result_file *file, bool failed)
{
	if (!credentials_borrow(&file->owner, NULL)) {
		backup_settle(&file->backup, file->fd, failed);
		credentials_return(&file->owner);
	}
}

void result_file_discard(struct result_file *file)
{
	file->discarded = true;
	ops_of(file)->discard(file);
}

void result_file_close(struct result_file *file)
{
	result_file_drop_replacement(file);
	close_fd(&file->fd);
	if (file->replaced)
		close(file->original);
	if (file->spool.open)
		close(file->spool.memory);
	free(file->path);
	free(file->absolute);
	backup_free(&file->backup);
	credentials_free(&file->owner);
	*file = (struct result_file){ .fd = -1 };
}
