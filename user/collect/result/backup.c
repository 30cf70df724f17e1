// SPDX-License-Identifier: GPL-2.0
#include "collect/result/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "profile/counts.h"
#include "sys/paths.h"

static const char *stop_at_sample(void *context, const struct tb7_table *table)
{
	const struct tb7_sample *samples = table->rows;

	(void)context;
	for (size_t i = 0; i < table->nr_rows; i++)
		if (!(samples[i].flags & TB7_SAMPLE_IDLE))
			return "it has a sample";
	return NULL;
}

static bool has_counts(const struct profile *profile)
{
	array_for_each(cpu, &profile->cpus)
		for (size_t event = 0; cpu->counts && event < profile->events.count; event++)
			if (cpu->counts[event].count)
				return true;
	return false;
}

/* False too for what cannot be read, or is not a result file. */
static bool is_empty_result(int fd)
{
	struct error ignored;
	struct tb7_reader *reader = tb7_reader_open(fd, "", &ignored);
	struct profile *profile = NULL;
	bool empty;

	if (!reader)
		return false;
	if (!tb7_scan(reader, TB7_CHUNK_SAMPLES, stop_at_sample, NULL, &ignored))
		profile = profile_load(fd, "", &ignored);
	tb7_reader_free(reader);
	if (!profile)
		return false;
	empty = !counts_only(profile) || !has_counts(profile);
	profile_free(profile);
	return empty;
}

static bool is_empty_result_at(const char *path)
{
	int __autoclose fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);

	return fd >= 0 && is_empty_result(fd);
}

int backup_make_way(struct backup *backup, const char *path)
{
	int errnum = 0;

	if (!path_exists(path))
		return 0;
	backup->path = xstrdup(path);
	backup->old = concat(path, BACKUP_SUFFIX, NULL);
	if (path_exists(backup->old)) {
		backup->aside_is_last = is_empty_result_at(path);
		backup->aside = path_first_free(backup->old, ".", 1, "");
		if (rename(backup->aside_is_last ? path : backup->old, backup->aside))
			errnum = errno;
	}
	if (!errnum && !backup->aside_is_last && rename(path, backup->old))
		errnum = errno;
	if (errnum)
		backup_restore(backup);
	/* The launched program runs already, and may have removed them. */
	return errnum == ENOENT && !path_exists(path) ? 0 : errnum;
}

void backup_announce(const struct backup *backup)
{
	if (backup->aside_is_last)
		log_info("replacing %s, which has no samples.", quoted(backup->path));
	else if (backup->aside)
		log_info("the earlier %s is now %s. The file that had that name is removed if this run succeeds.",
			 quoted(backup->path), quoted(backup->old));
	else if (backup->path)
		log_info("the earlier %s is now %s.", quoted(backup->path), quoted(backup->old));
}

static void move_back(const char *from, const char *to)
{
	if (from && !path_exists(to))
		rename(from, to);
}

void backup_restore(struct backup *backup)
{
	move_back(backup->aside_is_last ? backup->aside : backup->old, backup->path);
	if (!backup->aside_is_last)
		move_back(backup->aside, backup->old);
	backup_free(backup);
}

void backup_settle(struct backup *backup, int fd, bool failed)
{
	if (backup->aside && path_exists(backup->aside)) {
		if (is_empty_result_at(backup->aside) || (!failed && !is_empty_result(fd)))
			unlink(backup->aside);
		else
			log_info("this run %s, so the former %s is kept, as %s.",
				 failed ? "has failed" : "has no samples", quoted(backup->old),
				 quoted(backup->aside));
	}
	backup_free(backup);
}

void backup_free(struct backup *backup)
{
	free(backup->path);
	free(backup->old);
	free(backup->aside);
	*backup = (struct backup){};
}
