/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_OUTPUT_REPORT_H
#define SEP_OUTPUT_REPORT_H

#include "output/view.h"

#define REPORT_FUNCTION		(1U << 0)	/* its first word names one */
#define REPORT_PAIR		(1U << 1)	/* it compares two files */
#define REPORT_COUNTS		(1U << 2)	/* it needs no samples */
/* The options that it has a use for. */
#define REPORT_LIMIT		(1U << 3)
#define REPORT_SORT		(1U << 4)
#define REPORT_INLINE		(1U << 5)
#define REPORT_INTERVAL		(1U << 6)
#define REPORT_SOURCES		(1U << 7)
/* The filters that would leave it a wrong answer. */
#define REPORT_NO_EVENT		(1U << 8)
#define REPORT_NO_MODULE	(1U << 9)

struct report_kind {
	const char *name;
	enum tally_key key;
	unsigned int flags;
	int (*write)(struct view *view, struct error *err);
};

/* These refuse an unknown name with STATUS_USAGE. A format of NULL is text. */
const struct report_kind *report_find_kind(const char *name, struct error *err);
int report_find_format(const char *name, enum view_format *format, struct error *err);

/* Writes the report of @view, which it opens and closes, and the warnings to stderr. */
int report_write(const struct report_kind *kind, struct view *view, struct error *err);

/*
 * What ends a collection: the file's name, its sample count, any loss or
 * throttling, and the top functions or the reason that there are none. The
 * recorder's notices are left out, since the collector has printed them.
 */
int report_closing(int fd, const char *path, FILE *out, struct error *err);

#endif
