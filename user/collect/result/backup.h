/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the results of earlier runs. NAME.tb7 becomes NAME.tb7.old, and the former NAME.tb7.old
 * is set aside under a third name until the new run has succeeded with samples.
 */
#ifndef SEP_COLLECT_RESULT_BACKUP_H
#define SEP_COLLECT_RESULT_BACKUP_H

#include <stdbool.h>

#define BACKUP_SUFFIX ".old"

/* One that is all zeroes stands for no earlier result. */
struct backup {
	char *path, *old;
	char *aside;		/* NULL if nothing was displaced */
	bool aside_is_last;	/* @path had no samples, so it was set aside in place of @old */
};

/* Renames what is at @path. Returns 0 or an errno. */
int backup_make_way(struct backup *backup, const char *path);
void backup_announce(const struct backup *backup);
/* Puts everything back, if @path is free again. */
void backup_restore(struct backup *backup);
/* Removes what was set aside, unless the run has @failed or its file @fd has no samples. */
void backup_settle(struct backup *backup, int fd, bool failed);
void backup_free(struct backup *backup);

#endif
