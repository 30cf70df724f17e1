// SPDX-License-Identifier: GPL-2.0
#include "output/report.h"

#include <errno.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "output/sheet.h"

#define CLOSING_ROWS	10
#define CLOSING_EVENTS	3
#define OF_FUNCTIONS	(REPORT_LIMIT | REPORT_INLINE)
#define OF_THREADS	(REPORT_LIMIT | REPORT_NO_EVENT | REPORT_NO_MODULE)

static const struct report_kind kinds[] = {
	{ "summary", TALLY_PROCESS, REPORT_COUNTS, summary_write },
	{ "hotspots", TALLY_FUNCTION, OF_FUNCTIONS | REPORT_SORT, ranking_write },
	{ "callers", TALLY_PROCESS, OF_FUNCTIONS | REPORT_FUNCTION, callers_write },
	{ "callees", TALLY_PROCESS, OF_FUNCTIONS | REPORT_FUNCTION, callees_write },
	{ "top-down", TALLY_PROCESS, OF_FUNCTIONS, topdown_write },
	{ "lines", TALLY_LINE, OF_FUNCTIONS, ranking_write },
	{ "annotate", TALLY_LOCATION, REPORT_INLINE | REPORT_FUNCTION | REPORT_SOURCES,
	  annotate_write },
	{ "hw-events", TALLY_FUNCTION, OF_FUNCTIONS, estimates_write },
	{ "modules", TALLY_OBJECT, REPORT_LIMIT | REPORT_SORT, ranking_write },
	{ "processes", TALLY_PROCESS, REPORT_LIMIT, ranking_write },
	{ "threads", TALLY_THREAD, REPORT_LIMIT, ranking_write },
	{ "timeline", TALLY_PROCESS, REPORT_INLINE | REPORT_INTERVAL, timeline_write },
	{ "samples", TALLY_PROCESS, OF_FUNCTIONS, listing_write },
	{ "diff", TALLY_FUNCTION, OF_FUNCTIONS | REPORT_PAIR, diff_write },
	{ "counts", TALLY_PROCESS, REPORT_COUNTS | REPORT_INTERVAL, counts_write },
	{ "memory", TALLY_PROCESS, REPORT_COUNTS | REPORT_LIMIT, memory_write },
	{ "uarch", TALLY_PROCESS, REPORT_COUNTS | REPORT_LIMIT | REPORT_NO_EVENT, uarch_write },
	{ "threading", TALLY_PROCESS, OF_THREADS | REPORT_INTERVAL, threading_write },
	{ "waits", TALLY_PROCESS, OF_THREADS, waits_write },
};

const struct report_kind *report_find_kind(const char *name, struct error *err)
{
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(kinds[i].name, name))
			return &kinds[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		names = reconcat(names, names ?: "",
				 !i ? "" : i + 1 < ARRAY_SIZE(kinds) ? ", " : " or ", kinds[i].name,
				 NULL);
	error_set(err, STATUS_USAGE, "there is no report %s. Choose %s.", quoted(name), names);
	free(names);
	return NULL;
}

int report_find_format(const char *name, enum view_format *format, struct error *err)
{
	static const char *const formats[] = {
		[VIEW_TEXT] = "text",
		[VIEW_CSV] = "csv",
		[VIEW_JSON] = "json",
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*format = i;
		if (!name || !strcmp(formats[i], name))
			return 0;
	}
	return error_set(err, STATUS_USAGE, "there is no format %s. Choose text, csv or json.",
			 quoted(name));
}

static void print_warnings(const struct view *view, size_t first, bool named, FILE *out)
{
	for (size_t i = first; i < view->warnings.count; i++) {
		char *text = text_escape(view->warnings.items[i].text);

		fprintf(out, "%s: %s%s%s\n", program_invocation_short_name,
			named ? quoted(view->path) : "", named ? ": " : "", text);
		free(text);
	}
}

/* If there are no samples at all, that is the reason, and not the function's name. */
static int check_samples(const struct view *view, struct error *err)
{
	if (view->tally->all.samples || view->tally->all.stretches)
		return 0;
	for (size_t i = view->profile->notices.count; i < view->warnings.count; i++) {
		char *text;

		if (strcmp(view->warnings.items[i].code, "empty") != 0)
			continue;
		text = text_escape(view->warnings.items[i].text);
		error_set(err, STATUS_FAILED, "%s", text);
		free(text);
		return -1;
	}
	return 0;
}

static int write_opened(const struct report_kind *kind, struct view *view, struct error *err)
{
	if (counts_only(view->profile) && !(kind->flags & REPORT_COUNTS))
		view_warn(view, "empty",
			  "no samples: -count took none. 'sep -report counts' shows what it counted.");
	if (((kind->flags & REPORT_FUNCTION) && check_samples(view, err)) || kind->write(view, err))
		return -1;
	if (fflush(view->out) || ferror(view->out))
		return error_set(err, STATUS_FAILED, "cannot write the report: %s",
				 strerror(errno));
	/* Last, where a long report does not scroll them away. */
	print_warnings(view, 0, view->after, stderr);
	if (view->after)
		print_warnings(view->after, 0, true, stderr);
	return 0;
}

int report_write(const struct report_kind *kind, struct view *view, struct error *err)
{
	int failed;

	view->key = kind->key;
	if (view->after)
		view->after->key = kind->key;
	if (view_open(view, err))
		return -1;
	failed = view->after ? view_open(view->after, err) : 0;
	if (!failed) {
		failed = write_opened(kind, view, err);
		if (view->after)
			view_close(view->after);
	}
	view_close(view);
	return failed;
}

static int close_counting(struct view *view, const char *name, struct error *err)
{
	fprintf(view->out, "%s: wrote %s: the counts of %.2f s.\n", program_invocation_short_name,
		name, view->gaps.duration);
	print_warnings(view, view->profile->notices.count, false, view->out);
	putc('\n', view->out);
	return counts_write(view, err);
}

static int close_sampling(struct view *view, const char *name, struct error *err)
{
	const struct tally_count *all = &view->tally->all;
	FILE *out = view->out;

	fprintf(out, "%s: wrote %s: %s sample%s in %.2f s", program_invocation_short_name, name,
		with_commas(all->samples), plural(all->samples), view->gaps.duration);
	if (all->idle)
		fprintf(out, ", besides %s idle", with_commas(all->idle));
	fputs(".\n", out);
	print_warnings(view, view->profile->notices.count, false, out);
	if (!all->samples)
		return 0;
	putc('\n', out);
	view->max_rows = MIN(view->tally->rows.count, CLOSING_ROWS);
	view->main_event_only = view->tally->nr_sampled > CLOSING_EVENTS;
	if (ranking_write(view, err))
		return -1;
	if (view->tally->rows.count > CLOSING_ROWS || view->main_event_only)
		fprintf(out, "\nFor all the functions%s: sep -report hotspots %s\n",
			view->main_event_only ? " and events" : "", name);
	return 0;
}

static int write_closing(struct view *view, struct error *err)
{
	char *name = text_escape(view->path);
	int failed = counts_only(view->profile) ? close_counting(view, name, err) :
						  close_sampling(view, name, err);
	json_t *analysis = failed ? NULL : analysis_summary(view, err);

	free(name);
	if (!analysis)
		return -1;
	analysis_summary_print(analysis, view->out);
	json_decref(analysis);
	return 0;
}

int report_closing(int fd, const char *path, FILE *out, struct error *err)
{
	struct view view = {
		.profile = profile_open(fd, path, err),
		.path = path,
		.key = TALLY_FUNCTION,
		.limit_chosen = true,
		.out = out,
	};
	int failed;

	if (!view.profile)
		return -1;
	progress_enable(&view.profile->progress);
	failed = view_open(&view, err);
	if (!failed) {
		terminal_stand_in(fileno(out) < 0 ? out : NULL);
		failed = write_closing(&view, err);
		terminal_stand_in(NULL);
		view_close(&view);
	}
	profile_free(view.profile);
	return failed;
}
