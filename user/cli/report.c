// SPDX-License-Identifier: GPL-2.0
/* sep -report */
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/diff.h"
#include "export/atomic_file.h"
#include "report/kinds.h"
#include "sys/paths.h"

static int check_options(const struct options *options, const struct report_kind *kind,
			 struct error *err)
{
	enum option id = options_unsuited(options, kind->flags);

	return !id ? 0 : error_set(err, STATUS_USAGE,
				   "'-%s' does not go with the report %s. Leave it out.",
				   options->names[id], kind->name);
}

static bool is_result_name(const char *word)
{
	return ends_with(word, ".tb7") && !access(word, F_OK);
}

static int check_words(const struct word_list *words, const struct report_kind *kind,
		       struct error *err)
{
	if ((kind->flags & REPORT_FUNCTION) && (!words->count || is_result_name(words->items[0])))
		return error_set(err, STATUS_USAGE,
				 "%s needs a function first: sep -report %s FUNCTION [FILE]. 'sep -report hotspots' lists them.",
				 kind->name, kind->name);
	return 0;
}

static int parse_values(const struct options *options, struct view *view, struct error *err)
{
	const char *limit = options->values[OPT_LIMIT];
	const char *interval = options->values[OPT_INTERVAL];
	int sort = options_keyword(options, OPT_SORT, err);
	uint64_t rows = 0;

	if (limit && !parse_u64(limit, &rows))
		return error_set(err, STATUS_USAGE,
				 "-limit %s is not a number of rows. Give one such as 20, or 0 for all.",
				 quoted(limit));
	if (sort < 0)
		return error_set(err, STATUS_USAGE, "cannot sort by %s. Choose self or total.",
				 quoted(options->values[OPT_SORT]));
	if (interval && (!parse_seconds(interval, &view->interval) || !view->interval))
		return error_set(err, STATUS_USAGE,
				 "-interval %s is not a length of time. Give seconds, such as 0.1.",
				 quoted(interval));
	view->max_rows = rows;
	view->limit_chosen = limit;
	view->by_total = sort;
	view->source_dirs = options->lists[OPT_SOURCE_DIR].items;
	view->search_dirs = options->lists[OPT_SEARCH_DIR].items;
	return report_find_format(options->values[OPT_FORMAT], &view->format, err);
}

static int write_out(const struct options *options, const struct report_kind *kind,
		     struct view *view, struct error *err)
{
	const char *path = options->values[OPT_OUT];
	struct atomic_file destination;
	bool replaces;

	if (!path)
		return report_write(kind, view, err);
	if (atomic_file_open(&destination, path, err))
		return -1;
	replaces = destination.out != stdout && path_is_file(path);
	view->out = destination.out;
	if (atomic_file_close(&destination, report_write(kind, view, err), err))
		return -1;
	if (replaces)
		log_info("wrote %s, in place of the earlier one", quoted(path));
	return 0;
}

static int compare(const struct options *options, const struct report_kind *kind,
		   struct view *view, struct error *err)
{
	struct diff_runs __cleanup(diff_runs_close) runs = {};

	if (diff_runs_open(&runs, options, view, err) || write_out(options, kind, view, err))
		return -1;
	*err = runs.comparison.failure;
	return err->status ? -1 : 0;
}

int command_report(const struct options *options, struct error *err)
{
	const struct report_kind *kind = report_find_kind(options->values[CMD_REPORT], err);
	const char *const *paths = options->words.items;
	size_t count = options->words.count;
	struct reading __cleanup(reading_close) reading = { .fd = -1 };
	struct view view = { .out = stdout };

	if (!kind || check_options(options, kind, err) || check_words(&options->words, kind, err) ||
	    parse_values(options, &view, err))
		return -1;
	if (kind->flags & REPORT_PAIR)
		return compare(options, kind, &view, err);
	if (kind->flags & REPORT_FUNCTION) {
		view.function = *paths++;
		count--;
	}
	if (reading_open(&reading, options, paths, count, err))
		return -1;
	view.profile = reading.profile;
	view.path = reading.path;
	return write_out(options, kind, &view, err);
}
