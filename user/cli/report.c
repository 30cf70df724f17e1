// SPDX-License-Identifier: GPL-2.0
/* sep -report */
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/conditions.h"
#include "cli/diff.h"
#include "cli/report_options.h"
#include "export/atomic_file.h"
#include "format/html.h"
#include "sys/paths.h"

static int check_options(const struct options *options, const struct report_kind *kind,
			 struct error *err)
{
	enum option id = options_unsuited(options, kind->flags);

	if (kind->flags & REPORT_NO_MODULE && conditions_choose_code(options))
		return error_set(err, STATUS_USAGE,
				 "the report %s is of whole threads, so -filter cannot choose code. Leave it out.",
				 kind->name);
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

static int write_page(const struct report_kind *kind, struct view *view, struct error *err)
{
	char __autofree *title = concat(kind->name, view->path ? " of " : NULL, view->path, NULL);
	char __autofree *text = NULL;
	FILE *out = view->out;
	size_t size;
	int failed;

	view->out = open_memstream(&text, &size);
	if (!view->out)
		xmalloc_failed(0);
	failed = report_write(kind, view, err);
	if (fclose(view->out))
		xmalloc_failed(0);
	view->out = out;
	if (!failed)
		html_write_text(out, title, text);
	return failed;
}

static int write_report(const struct report_options *report, struct view *view, struct error *err)
{
	return (report->is_page ? write_page : report_write)(&report->kind, view, err);
}

static int write_out(const struct options *options, const struct report_options *report,
		     struct view *view, struct error *err)
{
	const char *path = options->values[OPT_OUT];
	struct atomic_file destination;
	bool replaces;

	if (!path)
		return write_report(report, view, err);
	if (atomic_file_open(&destination, path, err))
		return -1;
	replaces = destination.out != stdout && path_is_file(path);
	view->out = destination.out;
	if (atomic_file_close(&destination, write_report(report, view, err), err))
		return -1;
	if (replaces)
		log_info("wrote %s, in place of the earlier one", quoted(path));
	return 0;
}

static int compare(const struct options *options, const struct report_options *report,
		   struct view *view, struct error *err)
{
	struct diff_runs __cleanup(diff_runs_close) runs = {};

	if (diff_runs_open(&runs, options, view, err) || write_out(options, report, view, err))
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
	struct report_options __cleanup(report_options_free) report = {};
	struct view view = { .out = stdout };

	if (!kind || check_options(options, kind, err) || check_words(&options->words, kind, err))
		return -1;
	report.kind = *kind;
	if (report_options_read(&report, &view, options, err))
		return -1;
	if (kind->flags & REPORT_PAIR)
		return compare(options, &report, &view, err);
	if (kind->flags & REPORT_FUNCTION) {
		view.function = *paths++;
		count--;
	}
	if (reading_open(&reading, options, paths, count, err))
		return -1;
	reading.profile->group_fields = report.group_fields;
	view.profile = reading.profile;
	view.path = reading.path;
	return write_out(options, &report, &view, err);
}
