// SPDX-License-Identifier: GPL-2.0
#include "collect/result/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "collect/segment.h"

/* The most that is copied between two drains of the rings. */
#define MOST_AT_ONCE	(32U << 20)
#define MOST_REWRITES	4

int spool_open(struct result_file *file, struct error *err)
{
	int memory = memfd_create("sep-spool", MFD_CLOEXEC);

	if (memory < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot keep the result in memory: %s. Raise 'ulimit -n'.",
				 strerror(errno));
	fcntl(memory, F_SETFL, O_APPEND);
	file->spool = (struct spool){ .open = true, .memory = memory };
	file->spool.most_kept = SPOOL_MOST_KEPT;
	return 0;
}

uint64_t spool_size(const struct result_file *file)
{
	return file_size(file->spool.memory);
}

bool spool_is_full(const struct result_file *file)
{
	const struct spool *spool = &file->spool;

	return spool->troubled &&
	       spool_size(file) - MAX(spool->written, spool->dropped) > spool->most_kept;
}

void spool_replace(struct result_file *file)
{
	result_file_drop_replacement(file);
	file->spool.rewriting = true;
	file->spool.written = 0;
}

void spool_restart(struct result_file *file)
{
	spool_replace(file);
	file->spool.held = true;
	file->spool.dropped = 0;
	TEMP_FAILURE_RETRY(ftruncate(file->spool.memory, 0));
}

/* Returns 0 or an errno, which is ENODATA if the only copy has been cut. */
static int copy(const struct result_file *file, uint64_t *offset, uint64_t size, int out)
{
	const struct spool *spool = &file->spool;

	return file_copy(file->fd, offset, MIN(size, spool->dropped), out) ?:
	       file_copy(spool->memory, offset, size, out);
}

/* If there is room for only one version, the old one must go before the new one is whole. */
static bool evict_old_version(const struct result_file *file)
{
	uint64_t old = file_size(file->fd), needed = spool_size(file) - file->spool.written;
	struct statvfs disk;

	return old && !file->spool.dropped && !file->spool.held && !file->finished &&
	       !fstatvfs(file->fd, &disk) && needed <= old + disk.f_bavail * disk.f_frsize &&
	       !ftruncate(file->fd, 0);
}

static int rewrite(struct result_file *file, uint64_t until, bool urgent)
{
	struct spool *spool = &file->spool;
	int errnum = 0;

	if (!spool->written && !file->replacement_path)
		errnum = result_file_open_replacement(file, urgent);
	if (errnum)
		return errnum;
	errnum = copy(file, &spool->written, until, file->replacement);
	if ((errnum == ENOSPC || errnum == EDQUOT) && urgent && !file->remote &&
	    evict_old_version(file))
		errnum = copy(file, &spool->written, until, file->replacement);
	/* A replacement that cannot be finished must not hold the last free space. */
	if (errnum && urgent && !file->remote && !spool->dropped)
		spool_replace(file);
	if (errnum || spool->held || spool->written < spool_size(file))
		return errnum;
	errnum = result_file_commit_replacement(file);
	if (errnum)
		spool_replace(file);
	else
		spool->rewriting = false;
	return errnum;
}

static int write_out(struct result_file *file, bool urgent)
{
	struct spool *spool = &file->spool;
	uint64_t until = spool_size(file);

	if (!spool->rewriting && !result_file_is_intact(file, spool->written)) {
		log_info("%s has been removed or changed, and is written again.",
			 quoted(file->path));
		spool_replace(file);
	}
	if (!urgent)
		until = MIN(until, spool->written + MOST_AT_ONCE);
	if (!spool->rewriting)
		return copy(file, &spool->written, until, file->fd);
	return rewrite(file, until, urgent);
}

static int explain(const struct result_file *file, int errnum, struct error *err)
{
	if (errnum == ENODATA)
		return error_set(err, STATUS_FAILED,
				 "%s was truncated, and its samples are lost: sep keeps a second copy only up to %u MiB. Choose a place with -out that the program leaves alone.",
				 quoted(file->path), SPOOL_MOST_KEPT >> 20);
	if (file->remote)
		error_set(err, STATUS_FAILED,
			  "cannot write the target's own copy of %s, in $TMPDIR or /var/tmp: %s.",
			  quoted(file->path), strerror(errnum));
	else
		error_set(err, STATUS_FAILED, "cannot write %s: %s.", quoted(file->path),
			  errnum == EAGAIN ? "it is removed as fast as it is written" :
					     strerror(errnum));
	return SPOOL_UNSAVED;
}

int spool_poll(struct result_file *file, struct error *err)
{
	struct spool *spool = &file->spool;
	int errnum = write_out(file, false);

	if (errnum == EAGAIN)
		return 0;
	if (errnum && explain(file, errnum, err) < 0)
		return -1;
	if (errnum && !spool->troubled)
		log_alert("%s The samples wait in memory until it can be written.", err->text);
	else if (!errnum && spool->troubled && !spool->held)
		log_info("%s can be written again.", quoted(file->path));
	spool->troubled = errnum || (spool->troubled && spool->held);
	return 0;
}

void spool_trim(struct result_file *file)
{
	struct spool *spool = &file->spool;

	if (spool->rewriting)
		return;
	result_file_trim_original(file);
	if (spool->written <= MAX(spool->most_kept, spool->dropped))
		return;
	fallocate(spool->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		  (off_t)spool->written);
	spool->dropped = spool->written;
}

int spool_sync(struct result_file *file, struct error *err)
{
	for (int i = 0; i < MOST_REWRITES; i++) {
		int errnum = write_out(file, true);

		if (errnum && errnum != EAGAIN)
			return explain(file, errnum, err);
		if (!errnum && result_file_is_intact(file, file->spool.written))
			return 0;
	}
	return explain(file, EAGAIN, err);
}

void spool_adopt(struct result_file *file)
{
	struct spool *spool = &file->spool;

	spool->written = MAX(spool->written, file_size(file->fd));
	spool->dropped = spool->written;
	TEMP_FAILURE_RETRY(ftruncate(spool->memory, (off_t)spool->written));
}

int spool_copy(const struct result_file *file, uint64_t size, int out, struct error *err)
{
	int errnum = copy(file, &(uint64_t){ 0 }, size, out);

	if (errnum == ENODATA)
		return explain(file, errnum, err);
	return errnum ? segment_refuse_write(errnum, err) : 0;
}

/* Returns the copy's path, or NULL. */
static char *rescue_into(const struct result_file *file, const char *folder)
{
	char __autofree *path = xasprintf("%s/sep-XXXXXX" RESULT_SUFFIX, folder);
	int fd = mkostemps(path, strlen(RESULT_SUFFIX), O_CLOEXEC), errnum;

	if (fd < 0)
		return NULL;
	errnum = copy(file, &(uint64_t){ 0 }, spool_size(file), fd);
	if (!close(fd) && !errnum)
		return xstrdup(path);
	unlink(path);
	return NULL;
}

bool spool_rescue(struct result_file *file, struct error *err)
{
	char __autofree *path = NULL;
	const char *const folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm" };

	if (!credentials_borrow(&file->owner, NULL)) {
		for (size_t i = 0; i < ARRAY_SIZE(folders) && !path; i++)
			path = folders[i] && *folders[i] ? rescue_into(file, folders[i]) : NULL;
		credentials_return(&file->owner);
	}
	if (path)
		error_set(err, STATUS_FAILED, "%s The result is in %s instead.", err->text,
			  quoted(path));
	else
		error_set(err, STATUS_FAILED,
			  "%s No temporary folder has room for it either. What was written before can still be reported.",
			  err->text);
	return path;
}
