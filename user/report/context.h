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
	const char *path;
	enum tally_key key;
	struct tally *tally;
	struct gaps gaps;
	/* The collector's, and after them those that warnings_find() draws from the data. */
	ARRAY(struct tb7_notice) warnings;
	enum view_format format;
	size_t max_rows;	/* of a table; 0 for all */
	bool limit_chosen;	/* else text on a terminal has a screenful */
	FILE *out;

	const char *function;	/* as the user named it */
	struct view *after;	/* the second file of a diff */
	bool by_total;
	bool main_event_only;	/* in the text of a ranking */
	uint64_t interval;	/* in nanoseconds; 0 if none was given */
	const char *const *source_dirs, *const *search_dirs;
};

/* Counts the samples of view->profile by view->key, and finds its gaps and warnings. */
int view_open(struct view *view, struct error *err);
/* The profile stays the caller's. */
void view_close(struct view *view);

/* Adds a warning, which is printed after the report. @code is a stable word. */
__attribute__((format(printf, 3, 4)))
void view_warn(struct view *view, const char *code, const char *format, ...);
void warnings_find(struct view *view);
/* For the reports that need them: these warn only if that is so. */
void warn_without_stacks(struct view *view);
void warn_without_lines(struct view *view);

/* For text that has no column of modules: an unnamed function says where it is. To be freed. */
char *function_label(struct profile *profile, uint32_t function);

int summary_write(struct view *view, struct error *err);
int ranking_write(struct view *view, struct error *err);
int estimates_write(struct view *view, struct error *err);
int callers_write(struct view *view, struct error *err);
int callees_write(struct view *view, struct error *err);
int topdown_write(struct view *view, struct error *err);
int annotate_write(struct view *view, struct error *err);
int timeline_write(struct view *view, struct error *err);
int listing_write(struct view *view, struct error *err);
int diff_write(struct view *view, struct error *err);

static inline const char *or_unknown(const char *name)
{
	return name[0] ? name : "[unknown]";
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
