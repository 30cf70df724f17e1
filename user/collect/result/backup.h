/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The results that were there before a run. NAME.tb7 becomes NAME.tb7.old, and the file
 * that this displaces is set aside until the run has shown itself worth it.
 */
#ifndef SEP_COLLECT_EARLIER_H
#define SEP_COLLECT_EARLIER_H

#include <stdbool.h>

#define EARLIER_SUFFIX ".old"

/* One that is all zeroes stands for no earlier result. */
struct earlier {
	char *path, *old;
	char *aside;		/* NULL if nothing was displaced */
	bool aside_is_last;	/* it was @path, which had no samples, and @old has stayed */
};

/* Frees @path. Returns 0 or an errno. */
int earlier_make_way(struct earlier *earlier, const char *path);
void earlier_announce(const struct earlier *earlier);
/* Puts everything back, if @path is free again. */
void earlier_restore(struct earlier *earlier);
/* Removes what was set aside, unless the run has @failed or its file @fd has no samples. */
void earlier_settle(struct earlier *earlier, int fd, bool failed);
void earlier_free(struct earlier *earlier);

#endif
