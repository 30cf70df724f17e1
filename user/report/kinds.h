/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of report, and how one is run. */
#ifndef SEP_REPORT_KINDS_H
#define SEP_REPORT_KINDS_H

#include "base/keywords.h"
#include "report/context.h"

#define REPORT_FUNCTION		(1U << 0)	/* its first argument names a function */
#define REPORT_PAIR		(1U << 1)	/* it compares runs */
#define REPORT_COUNTS		(1U << 2)	/* it needs no samples */
#define REPORT_NAMES_ONLY	(1U << 24)	/* it needs no source lines, but for -inline */
/* The options that it accepts. Exports have these flags too. */
#define REPORT_LIMIT		(1U << 3)
#define REPORT_SORT		(1U << 4)
#define REPORT_INLINE		(1U << 5)
#define REPORT_INTERVAL		(1U << 6)
#define REPORT_SOURCES		(1U << 7)
#define REPORT_FIELDS		(1U << 8)
#define REPORT_METRICS		(1U << 13)
/* The filters that it refuses, since they would make its answer wrong. */
#define REPORT_NO_EVENT		(1U << 9)
#define REPORT_NO_MODULE	(1U << 10)
/* How its table can be shaped. */
#define REPORT_COLUMNS		(1U << 16)
#define REPORT_ORDER		(1U << 17)
#define REPORT_GROUPS		(1U << 18)
#define REPORT_BINS		(1U << 19)

#define REPORT_FLAT		(REPORT_LIMIT | REPORT_COLUMNS | REPORT_ORDER)
#define REPORT_OF_FUNCTIONS	(REPORT_LIMIT | REPORT_INLINE)
#define REPORT_RANKING		(REPORT_OF_FUNCTIONS | REPORT_FLAT)
#define REPORT_OF_THREADS	(REPORT_LIMIT | REPORT_NO_EVENT | REPORT_NO_MODULE)

#define REPORT_ROW(name, write, key, flags) \
	int write(struct view *view, struct error *err);
#include "report/kind_rows.h"
#undef REPORT_ROW

struct report_kind {
	const char *name;
	enum histogram_key key;
	unsigned int flags;
	int (*write)(struct view *view, struct error *err);
};

extern const struct keywords report_names, view_format_names;

/* These refuse an unknown name with STATUS_USAGE. A format of NULL is text. */
const struct report_kind *report_find_kind(const char *name, struct error *err);
int report_find_format(const char *name, enum view_format *format, struct error *err);

/* Writes the report of @view, which it opens and closes, and the warnings to stderr. */
int report_write(const struct report_kind *kind, struct view *view, struct error *err);

/* As counts_write(), but a target's counts are not given by CPU. */
int counts_write_closing(struct view *view, struct error *err);

/*
 * What ends a collection: the file's name, its sample count, any loss or
 * throttling, and the top functions or the reason that there are none. The
 * recorder's notices are left out, since the collector has printed them.
 */
int report_closing(int fd, const char *path, bool native, FILE *out, struct error *err);
/* The same without the functions, the counts and the findings. */
int report_closing_briefly(int fd, const char *path, FILE *out, struct error *err);

#endif
