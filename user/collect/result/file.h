/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Naming, creating and replacing a collection's file, with the invoking user's rights.
 * Under "sep -serve" these calls act on the client's file instead.
 */
#ifndef SEP_COLLECT_OUTFILE_H
#define SEP_COLLECT_OUTFILE_H

#include <stdint.h>

#include "collect/earlier.h"
#include "collect/identity.h"

#define OUTFILE_SUFFIX ".tb7"

/* Its user keeps a copy of the file: see spool.h. */
struct spool {
	bool open;
	int memory;
	uint64_t most_kept;
	uint64_t dropped;	/* so many leading bytes are only in the file */
	uint64_t written;	/* to the draft if @rewriting, else to the file */
	bool rewriting;
	bool held;		/* a new version is arriving, and is not to be shown yet */
	bool troubled;		/* the user has been told that it cannot be written */
};

struct outfile {
	char *path;
	char *absolute;		/* the path that it had at first, from the root */
	int fd;
	bool numbered;		/* no name was given */
	bool finished;		/* it is unlocked, and others may rename it or add to it */
	bool discarded;
	struct identity owner;
	struct earlier earlier;
	struct spool spool;

	/* A new file that is to take its place: see draft.h. */
	char *draft_path;	/* NULL if there is none */
	int draft;
	uint64_t folder_missed;	/* when that was first found to be gone, or 0 */
	/* The control socket is named after the first inode, so its number must stay in use. */
	bool replaced;
	int first;
};

/* NAME.tb7, unless NAME ends so. To be freed. */
char *outfile_path(const char *name);

/* @name with %h as @host (NULL for this one), %p as @pid and %% as %. To be freed. */
char *outfile_expand(const char *name, const char *host, pid_t pid);

/* The newest .tb7 file in the current folder, to be freed, or NULL. */
char *outfile_newest(void);

/* The same for one file of this machine's, however it is named and whether or not it exists. */
uint64_t outfile_tag(const char *path);

/* A collection keeps its file locked. */
bool outfile_is_being_written(const char *path);

/*
 * Makes sure that the file could be created, and leaves nothing behind. @name can
 * be NULL, and is expanded with @host and @pid.
 */
int outfile_prepare(struct outfile *file, const char *name, const char *host, pid_t pid,
		    struct error *err);
int outfile_create(struct outfile *file, struct error *err);
/* Whether its path still leads to it. Call this with its owner's rights. */
bool outfile_is_at_path(const struct outfile *file);
/* Whether it is still in its place, with the @size that was written. */
bool outfile_is_intact(const struct outfile *file, uint64_t size);
/* Another collection may now take the name. It fails if a client could not write its file. */
int outfile_finish(struct outfile *file, struct error *err);
/* Removes the result that this one has displaced, if it is a good one and has not @failed. */
void outfile_settle(struct outfile *file, bool failed);
/* Removes the file, and puts back those that it displaced. */
void outfile_discard(struct outfile *file);
void outfile_close(struct outfile *file);

#endif
