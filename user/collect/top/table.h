/* SPDX-License-Identifier: GPL-2.0 */
/* One table of sep -top: the functions of a finished segment, the hottest first. */
#ifndef SEP_COLLECT_HOTLIST_H
#define SEP_COLLECT_HOTLIST_H

#include <stdio.h>

#include "profile/tally.h"

struct hotlist {
	struct profile *profile;	/* NULL until there is a table */
	struct tally *tally;
	double time;			/* of its end, from the start of the collection */
	uint64_t lost;
};

struct hotlist_style {
	size_t rows;		/* of functions */
	size_t lines, columns;	/* in all; 0 for any number */
	bool bold;
};

/* Sets all but @time and @lost. The file @fd is not needed afterwards. */
int hotlist_read(struct hotlist *list, int fd, struct error *err);
void hotlist_write(const struct hotlist *list, const struct hotlist_style *style, FILE *out);
void hotlist_free(struct hotlist *list);

#endif
