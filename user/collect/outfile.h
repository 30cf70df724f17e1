/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Naming and creating a collection's file, with the invoking user's rights. Under
 * "sep -serve" these calls act on the client's file instead.
 */
#ifndef SEP_COLLECT_OUTFILE_H
#define SEP_COLLECT_OUTFILE_H

#include "collect/identity.h"

struct outfile {
	char *path;
	int fd;
	bool numbered;	/* no name was given */
	bool replaced;	/* an older file became PATH.old */
	bool discarded;
	struct identity owner;
};

/* NAME.tb7, unless NAME ends so. To be freed. */
char *outfile_path(const char *name);

/* @name with %h as @host (NULL for this one), %p as @pid and %% as %. To be freed. */
char *outfile_expand(const char *name, const char *host, pid_t pid);

/* The newest .tb7 file in the current folder, to be freed, or NULL. */
char *outfile_newest(void);

/*
 * Makes sure that the file could be created, and leaves nothing behind. @name can
 * be NULL, and is expanded with @host and @pid.
 */
int outfile_prepare(struct outfile *file, const char *name, const char *host, pid_t pid,
		    struct error *err);
int outfile_create(struct outfile *file, struct error *err);
/* What is written next is the file's beginning. */
int outfile_empty(struct outfile *file, struct error *err);
/* Another collection may now take the name. */
void outfile_unlock(struct outfile *file);
/* Removes the file, and puts back the one that it replaced. */
void outfile_discard(struct outfile *file);
void outfile_close(struct outfile *file);

#endif
