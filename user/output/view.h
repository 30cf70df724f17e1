/* SPDX-License-Identifier: GPL-2.0 */
/* What every kind of report is given, and the kinds. */
#ifndef SEP_OUTPUT_VIEW_H
#define SEP_OUTPUT_VIEW_H

#include <stdio.h>

#include "profile/gaps.h"
#include "profile/tally.h"

enum view_format {
	VIEW_TEXT,
	VIEW_CSV,
	VIEW_JSON,
};

struct view {
	struct profile *profile;
	enum tally_key key;
	struct tally *tally;
	struct gaps gaps;
	/* The collector's, and after them those that warnings_find() draws from the data. */
	ARRAY(struct tb7_notice) warnings;
	enum view_format format;
	size_t max_rows;	/* of a ranking as text; 0 for all */
	FILE *out;
};

void warnings_find(struct view *view);

int summary_write(struct view *view, struct error *err);
int ranking_write(struct view *view, struct error *err);
int listing_write(struct view *view, struct error *err);

static inline const char *or_unknown(const char *name)
{
	return name[0] ? name : "[unknown]";
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
