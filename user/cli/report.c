// SPDX-License-Identifier: GPL-2.0
/* sep -report */
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/values.h"
#include "collect/paths.h"
#include "export/destination.h"
#include "output/report.h"

static int check_options(const struct options *options, const struct report_kind *kind,
			 struct error *err)
{
	static const unsigned int needs[NR_OPTIONS] = {
		[OPT_LIMIT] = REPORT_LIMIT,
		[OPT_SORT] = REPORT_SORT,
		[OPT_INLINE] = REPORT_INLINE,
		[OPT_INTERVAL] = REPORT_INTERVAL,
		[OPT_SOURCE_DIR] = REPORT_SOURCES,
	};
	static const unsigned int barred[NR_OPTIONS] = {
		[OPT_EVENT] = REPORT_NO_EVENT,
		[OPT_MODULE] = REPORT_NO_MODULE,
	};

	for (size_t id = 0; id < NR_OPTIONS; id++) {
		if (options->names[id] && (needs[id] & ~kind->flags || barred[id] & kind->flags))
			return error_set(err, STATUS_USAGE,
					 "'-%s' does not go with the report %s. Leave it out.",
					 options->names[id], kind->name);
	}
	return 0;
}

static bool is_result_name(const char *word)
{
	const char *suffix = strrchr(word, '.');

	return suffix && !strcmp(suffix, ".tb7") && !access(word, F_OK);
}

static int check_words(const struct word_list *words, const struct report_kind *kind,
		       struct error *err)
{
	if ((kind->flags & REPORT_FUNCTION) && (!words->count || is_result_name(words->items[0])))
		return error_set(err, STATUS_USAGE,
				 "%s needs a function first: sep -report %s FUNCTION [FILE]. 'sep -report hotspots' lists them.",
				 kind->name, kind->name);
	if ((kind->flags & REPORT_PAIR) && words->count != 2)
		return error_set(err, STATUS_USAGE,
				 "%s compares two files: sep -report %s BEFORE AFTER.", kind->name,
				 kind->name);
	return 0;
}

static int parse_values(const struct options *options, struct view *view, struct error *err)
{
	const char *limit = options->values[OPT_LIMIT], *sort = options->values[OPT_SORT];
	const char *interval = options->values[OPT_INTERVAL];
	uint64_t rows = 0;

	if (limit && !parse_u64(limit, &rows))
		return error_set(err, STATUS_USAGE,
				 "-limit %s is not a number of rows. Give one such as 20, or 0 for all.",
				 quoted(limit));
	if (sort && strcmp(sort, "self") != 0 && strcmp(sort, "total") != 0)
		return error_set(err, STATUS_USAGE, "cannot sort by %s. Choose self or total.",
				 quoted(sort));
	if (interval && (!parse_seconds(interval, &view->interval) || !view->interval))
		return error_set(err, STATUS_USAGE,
				 "-interval %s is not a length of time. Give seconds, such as 0.1.",
				 quoted(interval));
	view->max_rows = rows;
	view->limit_chosen = limit;
	view->by_total = sort && !strcmp(sort, "total");
	view->source_dirs = options->lists[OPT_SOURCE_DIR].items;
	view->search_dirs = options->lists[OPT_SEARCH_DIR].items;
	return report_find_format(options->values[OPT_FORMAT], &view->format, err);
}

static int write_out(const struct options *options, const struct report_kind *kind,
		     struct view *view, struct error *err)
{
	const char *path = options->values[OPT_OUT];
	struct destination destination;
	bool replaces;

	if (!path)
		return report_write(kind, view, err);
	if (destination_open(&destination, path, err))
		return -1;
	replaces = destination.out != stdout && path_is_file(path);
	view->out = destination.out;
	if (destination_close(&destination, report_write(kind, view, err), err))
		return -1;
	if (replaces && !options->names[OPT_QUIET])
		fprintf(stderr, "sep: wrote %s, in place of the earlier one\n", quoted(path));
	return 0;
}

static int write_pair(const struct options *options, const struct report_kind *kind,
		      struct view *view, struct error *err)
{
	struct reading reading;
	struct view after;
	int failed;

	if (reading_open(&reading, options, options->words.items + 1, 1, err))
		return -1;
	after = (struct view){ .profile = reading.profile, .path = reading.path,
			       .format = view->format };
	view->after = &after;
	failed = write_out(options, kind, view, err);
	view->after = NULL;
	reading_close(&reading);
	return failed;
}

int command_report(const struct options *options, struct error *err)
{
	const struct report_kind *kind = report_find_kind(options->values[CMD_REPORT], err);
	const char *const *paths = options->words.items;
	size_t count = options->words.count;
	struct view view = { .out = stdout };
	struct reading reading;
	int failed;

	if (!kind || check_options(options, kind, err) || check_words(&options->words, kind, err) ||
	    parse_values(options, &view, err))
		return -1;
	if (kind->flags & REPORT_FUNCTION) {
		view.function = *paths++;
		count--;
	}
	if (reading_open(&reading, options, paths, kind->flags & REPORT_PAIR ? 1 : count, err))
		return -1;
	view.profile = reading.profile;
	view.path = reading.path;
	if (kind->flags & REPORT_PAIR)
		failed = write_pair(options, kind, &view, err);
	else
		failed = write_out(options, kind, &view, err);
	reading_close(&reading);
	return failed;
}
