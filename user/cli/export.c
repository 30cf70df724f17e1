// SPDX-License-Identifier: GPL-2.0
/* sep -export */
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "collect/paths.h"
#include "export/destination.h"
#include "export/export.h"
#include "output/script.h"

static int export_script(const struct export *export, struct error *err)
{
	return script_print(export->profile, export->fields, export->out, err);
}

static const struct format {
	const char *name, *ending;
	int (*write)(const struct export *export, struct error *err);
	bool readable;		/* in a terminal */
} formats[] = {
	{ "html", ".html", export_html, false },
	{ "folded", ".folded", export_folded, true },
	{ "pprof", ".pb.gz", export_pprof, false },
	{ "perf", ".perf", export_perf, false },
	{ "script", ".perf.data.script", export_script, true },
};

static const struct format *choose_format(const struct options *options, struct error *err)
{
	const char *name = options->values[CMD_EXPORT], *fields = options->values[OPT_PERF_SCRIPT];
	const struct format *format = formats;

	while (strcmp(format->name, name) != 0) {
		if (++format < formats + ARRAY_SIZE(formats))
			continue;
		error_set(err, STATUS_USAGE,
			  "there is no export called %s. -export takes html, folded, pprof, perf or script.",
			  quoted(name));
		return NULL;
	}
	if (fields && format->write != export_script)
		error_set(err, STATUS_USAGE, "-perf-script is for -export script, not %s.", name);
	else if (options->names[OPT_SOURCE_DIR] && format->write != export_html)
		error_set(err, STATUS_USAGE, "-source-dir is for -export html, not %s.", name);
	else if (options->names[OPT_INLINE] &&
		 (format->write == export_perf || format->write == export_script))
		error_set(err, STATUS_USAGE, "-inline is for -export html and folded, not %s.",
			  name);
	else if (!fields || !script_check(fields, err))
		return format;
	return NULL;
}

static char *path_beside(const char *input, const struct format *format)
{
	size_t length = strlen(input), suffix = strlen(".tb7");

	if (length > suffix && !strcmp(input + length - suffix, ".tb7"))
		length -= suffix;
	return xasprintf("%.*s%s", (int)length, input, format->ending);
}

/* The main event comes first. */
static void list_events(struct export *export)
{
	const struct tally_count *counts = export->view->tally->events;
	uint32_t first = export->profile->main_event;

	if (counts[first].samples || counts[first].stretches)
		*array_push(&export->events) = first;
	for (uint32_t event = 0; event < export->profile->events.count; event++)
		if (event != first && (counts[event].samples || counts[event].stretches))
			*array_push(&export->events) = event;
	if (!export->events.count)
		*array_push(&export->events) = first;
}

static int write_to(const char *path, const struct format *format, struct export *export,
		    struct error *err)
{
	struct destination destination;
	int result;

	if (destination_open(&destination, path, err))
		return -1;
	export->out = destination.out;
	if (!format->readable && isatty(fileno(export->out)))
		result = error_set(err, STATUS_USAGE,
				   "the %s export is not for a terminal. Send it to a pipe, or name a file with -out.",
				   format->name);
	else
		result = format->write(export, err);
	return destination_close(&destination, result, err);
}

static void tell(const struct view *view, const char *path, bool replaced)
{
	for (size_t i = 0; i < view->warnings.count; i++) {
		char *text = text_escape(view->warnings.items[i].text);

		fprintf(stderr, "sep: %s\n", text);
		free(text);
	}
	if (strcmp(path, "-") != 0)
		fprintf(stderr, "sep: wrote %s%s\n", quoted(path),
			replaced ? ", in place of the earlier one" : "");
}

static int export_reading(const struct options *options, const struct format *format,
			  const struct reading *reading, struct error *err)
{
	struct view view = {
		.profile = reading->profile,
		.path = reading->path,
		.key = TALLY_FUNCTION,
		.source_dirs = options->lists[OPT_SOURCE_DIR].items,
	};
	struct export export = {
		.view = &view,
		.profile = reading->profile,
		.fields = options->values[OPT_PERF_SCRIPT],
		.quiet = options->names[OPT_QUIET],
	};
	const char *path = options->values[OPT_OUT];
	char *beside;
	bool replaces;
	int result;

	if (!export.profile->events.count)
		return error_set(err, STATUS_FAILED,
				 "%s ends before it says what was sampled, so there is nothing to export. Collect again.",
				 quoted(reading->path));
	if (counts_only(export.profile))
		return error_set(err, STATUS_FAILED,
				 "%s has no samples to export: -count took none. 'sep -report counts -format csv' has what it counted.",
				 quoted(reading->path));
	if (export_check_depths(export.profile, err) || view_open(&view, err))
		return -1;
	list_events(&export);
	beside = path_beside(reading->path, format);
	replaces = path_is_file(path ?: beside);
	result = write_to(path ?: beside, format, &export, err);
	if (!result && !export.quiet)
		tell(&view, path ?: beside, replaces);
	free(beside);
	free(export.events.items);
	view_close(&view);
	return result;
}

int command_export(const struct options *options, struct error *err)
{
	const struct format *format = choose_format(options, err);
	struct reading reading;
	int result;

	if (!format ||
	    reading_open(&reading, options, options->words.items, options->words.count, err))
		return -1;
	result = export_reading(options, format, &reading, err);
	reading_close(&reading);
	return result;
}
