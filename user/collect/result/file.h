/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A collection's file: creating, replacing and removing it, with the invoking user's rights.
 * Under "sep -serve" the file is the client's, and collect/result/remote_sink supplies the ops.
 */
#ifndef SEP_COLLECT_RESULT_FILE_H
#define SEP_COLLECT_RESULT_FILE_H

#include "collect/result/backup.h"
#include "collect/result/path.h"
#include "sys/credentials.h"

/* The state of collect/result/spool, which keeps a copy of the file in memory. */
struct spool {
	bool open;
	int memory;
	uint64_t most_kept;
	uint64_t dropped;	/* so many leading bytes are only in the file */
	uint64_t written;	/* to the replacement if @rewriting, else to the file */
	bool rewriting;
	bool held;		/* a new version is arriving, and is not to be committed yet */
	bool troubled;		/* the user has been told that it cannot be written */
};

struct result_file;

/* What differs between a local file and a client's. Each is described at its wrapper below. */
struct result_ops {
	int (*create)(struct result_file *file, struct error *err);
	bool (*is_intact)(const struct result_file *file, uint64_t size);	/* optional */
	int (*open_replacement)(struct result_file *file, bool urgent);
	int (*commit_replacement)(struct result_file *file);
	int (*finish)(struct result_file *file, struct error *err);	/* optional */
	void (*discard)(struct result_file *file);
};

struct result_file {
	const struct result_ops *ops;		/* NULL for a local file */
	const struct remote_sink *remote;	/* likewise */
	char *path;
	char *absolute;		/* its original path, from the root */
	int fd;
	bool numbered;		/* no name was given */
	bool finished;		/* it is unlocked, and others may rename it or add to it */
	bool discarded;
	struct credentials owner;
	struct backup backup;
	struct spool spool;

	int replacement;	/* see result_file_open_replacement() */
	char *replacement_path;	/* NULL if there is none */
	uint64_t folder_missed;	/* when its folder was first found to be gone, or 0 */
	/* The control socket is named after the original inode, so that must stay allocated. */
	bool replaced;
	int original;
};

/*
 * Makes sure that a local file could be created, and leaves nothing behind. @name can
 * be NULL, and is expanded with @host and @pid.
 */
int result_file_prepare(struct result_file *file, const char *name, const char *host, pid_t pid,
			struct error *err);
int result_file_create(struct result_file *file, struct error *err);
/* Whether it is still at its path, with the @size that was written. */
bool result_file_is_intact(const struct result_file *file, uint64_t size);
/* Another collection may now take the name. It fails if a client could not write its file. */
int result_file_finish(struct result_file *file, struct error *err);
/* Removes the result that this one has displaced, if this has samples and has not @failed. */
void result_file_settle(struct result_file *file, bool failed);
/* Removes the file, and puts back those that it displaced. */
void result_file_discard(struct result_file *file);
void result_file_close(struct result_file *file);

/*
 * A new version is written to file->replacement, a hidden file in the same folder, and committed
 * by a rename, so that a kill at any time leaves a good file. These two return 0 or an errno.
 * A folder that has been removed is made again; unless that is @urgent, EAGAIN first gives
 * whoever removed it time to do so. After a failed commit there is no replacement.
 */
int result_file_open_replacement(struct result_file *file, bool urgent);
int result_file_commit_replacement(struct result_file *file);
void result_file_drop_replacement(struct result_file *file);
/* Frees the disk space of the original version, once that is replaced and has no name. */
void result_file_trim_original(const struct result_file *file);

#endif
