/* SPDX-License-Identifier: GPL-2.0 */
/* A view is what every report and export is given: a profile, its histogram, and the options. */
#ifndef SEP_REPORT_CONTEXT_H
#define SEP_REPORT_CONTEXT_H

#include <stdio.h>

#include "base/terminal.h"
#include "format/json.h"
#include "profile/gaps.h"
#include "profile/histogram.h"
#include "symbols/name_shorten.h"

enum view_format {
	VIEW_TEXT,
	VIEW_CSV,
	VIEW_JSON,
};

struct view {
	struct profile *profile;
	const char *path;
	enum histogram_key key;
	struct histogram *histogram;
	struct gaps gaps;
	/* The collector's notices, followed by those that warnings_find() derives from the data. */
	ARRAY(struct tb7_notice) warnings;
	enum view_format format;
	size_t max_rows;	/* of a table; 0 for all */
	bool limit_chosen;	/* if not, text on a terminal is one screenful */
	const char *delimiter;	/* of CSV; NULL for a comma */
	/* Parts of the names of the columns to show, and to sort by. Each ends in NULL, or is. */
	const char *const *columns, *const *sort_by;
	FILE *out;
	bool deferred;		/* @out is in memory, and will be printed to stderr later */

	const char *function;	/* as the user named it */
	const char *metrics;	/* likewise; NULL for those of the collection */
	struct comparison *comparison;	/* of a diff, which opens its runs and not this */
	bool by_total;
	bool sort_descending;	/* by @sort_by */
	bool without_findings;
	bool of_intervals;	/* it shows waits and runs, and needs no samples */
	bool brief;		/* long names are shortened in a pipe too */
	bool main_event_only;	/* a ranking's text leaves out the other events */
	double cumulative;	/* if not 0, a ranking ends once it has this percentage */
	uint64_t nr_bins;	/* of a timeline; 0 if none was given */
	uint64_t interval;	/* in nanoseconds; 0 if none was given */
	const char *const *source_dirs, *const *search_dirs;
	struct name_set names;	/* see view_names() */
};

struct comparison {
	struct view *runs;	/* those before, and then those after */
	size_t nr_runs, nr_before;
	bool sort_chosen;
	bool gates;		/* there is a -fail-above, */
	double most_growth;	/* of this many percent */
	struct error failure;	/* has a status once the report is written, if that was passed */
};

/* Counts the samples of view->profile by @key, and finds its gaps and warnings. */
int view_open(struct view *view, enum histogram_key key, struct error *err);
/* Also for a view that did not open. The profile stays the caller's. */
void view_close(struct view *view);

/* The terminal that the text is laid out for. */
struct terminal view_terminal(const struct view *view);

/* The functions of its files, which a shortened name must be distinct from. */
struct name_set *view_names(struct view *view);
/* A function's @name for a notice: shortened if it is long. It lasts as the view does. */
const char *view_short_name(struct view *view, const char *name);
/* The same for a sentence of the report, but whole in CSV and JSON. */
const char *view_name(struct view *view, const char *name);

static inline const char *view_function_name(struct view *view, uint32_t function)
{
	return view_name(view, profile_function_name(view->profile, function));
}

/* Adds a warning, which is printed after the report. @code is a stable word. */
__attribute__((format(printf, 3, 4)))
void view_warn(struct view *view, const char *code, const char *format, ...);
void warnings_find(struct view *view);
/* Prints the warnings from the index @first on. */
void warnings_print(const struct view *view, size_t first, bool with_path, FILE *out);
/* For reports that need stacks or source lines: each warns if the file has none. */
void warn_without_stacks(struct view *view);
void warn_without_lines(struct view *view);

json_t *json_of_mark(const struct profile *profile, const struct tb7_marker *mark);

/* The function's name, or "[unknown] in MODULE", for text without a module column. To be freed. */
char *function_label(struct profile *profile, uint32_t function);

static inline const char *or_unknown(const char *name)
{
	return name[0] ? name : "[unknown]";
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
