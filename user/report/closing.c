// SPDX-License-Identifier: GPL-2.0
/* The short report that is printed when a collection ends. */
#include <errno.h>
#include <sys/param.h>

#include "base/text.h"
#include "format/grid.h"
#include "profile/ranks.h"
#include "profile/script_view.h"
#include "report/analysis/analysis.h"
#include "report/kinds.h"

#define CLOSING_ROWS	10
#define CLOSING_EVENTS	3

static void print_paused(const struct view *view)
{
	if (view->gaps.pauses.count)
		fprintf(view->out, " (%.2f s of it paused)", view->gaps.paused);
}

static int close_counting(struct view *view, const char *name, struct error *err)
{
	fprintf(view->out, "%s: wrote %s: the counts of %.2f s", program_invocation_short_name,
		name, view->gaps.duration);
	print_paused(view);
	fputs(".\n", view->out);
	warnings_print(view, view->profile->notices.count, false, view->out);
	if (view->without_findings)
		return 0;
	putc('\n', view->out);
	return counts_write_closing(view, err);
}

static int close_sampling(struct view *view, const char *name, struct error *err)
{
	const struct histogram_count *all = &view->histogram->all;
	FILE *out = view->out;

	fprintf(out, "%s: wrote %s: %s sample%s in %.2f s", program_invocation_short_name, name,
		with_commas(all->samples), plural(all->samples), view->gaps.duration);
	print_paused(view);
	if (all->idle)
		fprintf(out, ", besides %s idle", with_commas(all->idle));
	fputs(".\n", out);
	warnings_print(view, view->profile->notices.count, false, out);
	if (!all->samples || view->without_findings)
		return 0;
	putc('\n', out);
	view->max_rows = MIN(view->histogram->rows.count, CLOSING_ROWS);
	view->main_event_only = view->histogram->nr_sampled > CLOSING_EVENTS;
	if (hotspots_write(view, err))
		return -1;
	if (view->histogram->rows.count > CLOSING_ROWS || view->main_event_only)
		fprintf(out, "\nFor all the functions%s: sep -report hotspots %s\n",
			view->main_event_only ? " and events" : "", name);
	if (view->profile->task_times.count)
		fprintf(out, "%sFor the time in ITT tasks: sep -report tasks %s\n",
			view->histogram->rows.count > CLOSING_ROWS || view->main_event_only ?
			"" : "\n", name);
	if (!view->profile->run.rank && profile_has_ranks(view->profile))
		fprintf(out, "For the ranks of the job: sep -report ranks %s\n", name);
	return 0;
}

static int write_closing(struct view *view, struct error *err)
{
	char __autofree *name = text_escape(view->path);
	int failed = counts_only(view->profile) ? close_counting(view, name, err) :
						  close_sampling(view, name, err);
	json_auto_t *analysis = NULL;

	if (failed || view->without_findings)
		return failed;
	analysis = analysis_summary(view, err);
	if (!analysis)
		return -1;
	analysis_summary_print(analysis, view);
	return 0;
}

static int close_file(int fd, const char *path, bool native, bool briefly, FILE *out,
		      struct error *err)
{
	struct view view = {
		.profile = profile_open(fd, path, err),
		.path = path,
		.limit_chosen = true,
		.brief = true,
		.out = out,
		.without_findings = briefly,
		.deferred = fileno(out) < 0,
	};
	int failed;

	if (!view.profile)
		return -1;
	script_view_set(view.profile, native);
	profile_enable_progress(view.profile);
	failed = view_open(&view, HISTOGRAM_FUNCTION, err) ?: write_closing(&view, err);
	view_close(&view);
	profile_free(view.profile);
	return failed;
}

int report_closing(int fd, const char *path, bool native, FILE *out, struct error *err)
{
	return close_file(fd, path, native, false, out, err);
}

int report_closing_briefly(int fd, const char *path, FILE *out, struct error *err)
{
	return close_file(fd, path, false, true, out, err);
}
