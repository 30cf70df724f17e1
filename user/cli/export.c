// SPDX-License-Identifier: GPL-2.0
/* sep -export */
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/open_input.h"
#include "cli/open_profile.h"
#include "export/atomic_file.h"
#include "export/export.h"
#include "export/perf_script.h"
#include "sys/paths.h"

static int check_options(const struct options *options, const struct export_format *format,
			 struct error *err)
{
	enum option id = options_unsuited(options, format->flags);
	const char *fields = options->values[OPT_PERF_SCRIPT];
	char __autofree *takers = NULL;

	if (!id)
		return fields ? script_check(fields, err) : 0;
	for (const struct export_format *other = export_formats; other->name; other++)
		if (other->flags & option_table[id].needs)
			text_append(&takers, ", ", "%s", other->name);
	return error_set(err, STATUS_USAGE, "-%s is for -export %s, not %s.", options->names[id],
			 takers, format->name);
}

static char *default_path(const char *input, const struct export_format *format)
{
	char __autofree *stem = input_stem(input);

	return concat(stem, format->ending, NULL);
}

/* The main event comes first. */
static void list_events(struct export *export)
{
	const struct histogram_count *counts = export->view->histogram->events;
	uint32_t first = export->profile->main_event;

	if (counts[first].samples || counts[first].intervals)
		*array_push(&export->events) = first;
	for (uint32_t event = 0; event < export->profile->events.count; event++)
		if (event != first && (counts[event].samples || counts[event].intervals))
			*array_push(&export->events) = event;
	if (!export->events.count)
		*array_push(&export->events) = first;
}

static int write_to(const char *path, const struct export_format *format, struct export *export,
		    struct error *err)
{
	bool replaces = path_is_file(path);
	struct atomic_file destination;
	int result;

	if (atomic_file_open(&destination, path, err))
		return -1;
	export->out = destination.out;
	export->path = destination.partial ? path : NULL;
	if (!format->is_text && isatty(fileno(export->out)))
		result = error_set(err, STATUS_USAGE,
				   "the %s export is not for a terminal. Send it to a pipe, or name a file with -out.",
				   format->name);
	else
		result = format->write(export, err);
	if (atomic_file_close(&destination, result, err))
		return -1;
	if (!log_is_quiet())
		warnings_print(export->view, 0, false, stderr);
	if (strcmp(path, "-") != 0)
		log_info("wrote %s%s", quoted(path),
			 replaces ? ", in place of the earlier one" : "");
	return 0;
}

static int export_reading(const struct options *options, const struct export_format *format,
			  const struct reading *reading, struct error *err)
{
	struct view __cleanup(view_close) view = {
		.profile = reading->profile,
		.path = reading->path,
		.source_dirs = options->lists[OPT_SOURCE_DIR].items,
	};
	struct export export = {
		.view = &view,
		.profile = reading->profile,
		.fields = options->values[OPT_PERF_SCRIPT],
	};
	char __autofree *default_out = default_path(reading->path, format);
	int result;

	if (!export.profile->events.count)
		return error_set(err, STATUS_FAILED,
				 "%s ends before it says what was sampled, so there is nothing to export. Collect again.",
				 quoted(reading->path));
	if (counts_only(export.profile))
		return error_set(err, STATUS_FAILED,
				 "%s has no samples to export: -count took none. 'sep -report counts -format csv' has what it counted.",
				 quoted(reading->path));
	if (export_check_depths(export.profile, err) || view_open(&view, HISTOGRAM_FUNCTION, err))
		return -1;
	list_events(&export);
	result = write_to(options->values[OPT_OUT] ?: default_out, format, &export, err);
	free(export.events.items);
	return result;
}

int command_export(const struct options *options, struct error *err)
{
	int index = options_keyword(options, CMD_EXPORT, err);
	struct reading __cleanup(reading_close) reading = { .fd = -1 };

	if (index < 0 || check_options(options, &export_formats[index], err) ||
	    reading_open(&reading, options, options->words.items, options->words.count, err))
		return -1;
	return export_reading(options, &export_formats[index], &reading, err);
}
