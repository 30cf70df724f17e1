// SPDX-License-Identifier: GPL-2.0
/* What a reader of any report must know before trusting it. */
#include <errno.h>

#include "base/text.h"
#include "base/varargs.h"
#include "format/grid.h"
#include "profile/filter.h"
#include "profile/missing_symbols.h"
#include "profile/stack.h"
#include "report/context.h"
#include "report/cut_stacks.h"
#include "report/focus_notices.h"

#define RESUME_ADVICE "Start it with sep -resume, or __itt_resume() in the program."

/* The percentage of the samples from which a problem is worth a warning. */
#define NOTABLE		5

void view_warn(struct view *view, const char *code, const char *format, ...)
{
	*array_push(&view->warnings) =
		(struct tb7_notice){ code, profile_adopt(view->profile, format_varargs(format)) };
}

void warnings_print(const struct view *view, size_t first, bool with_path, FILE *out)
{
	for (size_t i = first; i < view->warnings.count; i++) {
		char __autofree *text = text_escape(view->warnings.items[i].text);

		fprintf(out, "%s: %s%s%s\n", program_invocation_short_name,
			with_path ? quoted(view->path) : "", with_path ? ": " : "", text);
	}
}

static void warn_incomplete(struct view *view)
{
	static const char *const causes[] = {
		[TB7_TAIL_NONE] = "its collector is still running or was killed, or it was cut",
		[TB7_TAIL_CUT] = "it ends within a chunk",
		[TB7_TAIL_CHECKSUM] = "a chunk is damaged",
		[TB7_TAIL_OVERSIZE] = "a chunk claims more than the limit of 17 MiB",
	};
	uint64_t offset;
	enum tb7_tail tail = tb7_reader_tail(view->profile->reader, &offset);

	if (!profile_is_complete(view->profile))
		view_warn(view, "incomplete",
			  "the file is incomplete: %s. This report covers its first %s bytes, or %.1f s.%s",
			  causes[tail], with_commas(offset), view->gaps.duration,
			  view->profile->has_end ? "" :
			  " Functions are named only where the same binaries are on this machine.");
}

static void warn_losses(struct view *view)
{
	const struct tb7_totals *totals = &view->histogram->totals;
	bool imported = profile_is_imported(view->profile);
	const char *rate = imported ? "perf record's -F or -c" : "-freq or :sa=";
	uint64_t lost = totals->lost_samples;

	if (lost)
		view_warn(view, "lost",
			  "lost %s sample%s (%.2f%% of those taken) for want of room in a buffer, or as sampling stopped. If that matters, raise %s, or sample less often with %s.",
			  with_commas(lost), plural(lost),
			  histogram_percent(lost, lost + view->profile->nr_scanned),
			  imported ? "--mmap-pages" : "-buffer-size", rate);
	if (totals->lost_tasks)
		view_warn(view, "lost_tasks",
			  "lost %s record%s of processes and mappings, so the samples from then until the processes had been read again have no names. Sample less often, with -freq or :sa=.",
			  with_commas(totals->lost_tasks), plural(totals->lost_tasks));
	if (totals->throttles)
		view_warn(view, "throttled",
			  "sampling was throttled %s time%s to keep the machine usable, so busy stretches have too few samples. Sample less often, with %s.",
			  with_commas(totals->throttles), plural(totals->throttles), rate);
	if (totals->foreign_samples)
		view_warn(view, "foreign",
			  "left out %s sample%s of tasks outside the collector's pid namespace. Collect from outside the container to see them.",
			  with_commas(totals->foreign_samples), plural(totals->foreign_samples));
	if (view->gaps.cpus.count)
		view_warn(view, "cpu_gaps",
			  "a CPU went offline or was suspended %s time%s, and was not sampled meanwhile. The summary says when.",
			  with_commas(view->gaps.cpus.count), plural(view->gaps.cpus.count));
}

static void warn_kernel(struct view *view)
{
	if (!view->profile->kernel_unnamed)
		return;
	if (profile_is_imported(view->profile))
		view_warn(view, "kernel_names",
			  "kernel functions have no names: the kernel that perf recorded is not known to be the one that is running or in ~/.debug, or its addresses are hidden. Read perf's file as root under that kernel, or give -search-dir the folder that 'perf archive' unpacks to.");
	else if (!symbolization_was_deferred(view->profile))
		view_warn(view, "kernel_names",
			  "kernel functions have no names, because /proc/kallsyms hid their addresses from the collector. Collect as root with the sysctl kernel.kptr_restrict below 2, or through the driver.");
	else
		view_warn(view, "kernel_names",
			  "kernel functions have no names: a file that was not finalized gets them only on the machine that made it, before a reboot, from a user who may read the addresses in /proc/kallsyms.");
}

static void warn_cut(struct view *view)
{
	char __autofree *text = cut_stacks_warning(view->profile, view->histogram);

	if (text)
		view_warn(view, "cut_stacks", "%s", text);
}

static void warn_focus(struct view *view)
{
	char __autofree *whole = focus_describe_whole(view->profile);
	char __autofree *doubt = focus_describe_doubt(view->profile);

	if (whole)
		view_warn(view, "focus", "%s", whole);
	if (doubt)
		view_warn(view, "focus_stacks", "%s", doubt);
}

static void warn_unread(struct view *view, const struct missing_symbols *scripts)
{
	double percent = histogram_percent(scripts->samples, view->histogram->all.samples);

	if (percent >= NOTABLE)
		view_warn(view, "missing_symbols",
			  "%.0f%% of the samples are in functions of %s that have no name. %s",
			  percent, scripts->module->path, scripts->remedy);
}

static void warn_unnamed(struct view *view)
{
	size_t total, count = 0;
	struct missing_symbols __autofree *modules =
		missing_symbols_by_path(view->profile, view->histogram->nameless, &total);
	uint64_t samples = 0;
	double percent;

	for (size_t i = 0; i < total; i++) {
		if (modules[i].module->kind == TB7_MODULE_SCRIPT)
			warn_unread(view, &modules[i]);
		if (modules[i].module->kind != TB7_MODULE_FILE)
			continue;
		samples += modules[i].samples;
		modules[count++] = modules[i];
	}
	percent = histogram_percent(samples, view->histogram->all.samples);
	if (percent >= NOTABLE && count == 1)
		view_warn(view, "missing_symbols",
			  "%.0f%% of the samples have no function's name, as %s lacks symbols. %s",
			  percent, modules->module->path, modules->remedy);
	else if (percent >= NOTABLE)
		view_warn(view, "missing_symbols",
			  "%.0f%% of the samples have no function's name, as %s and %zu other module%s lack symbols. 'sep -report summary' says what would supply them.",
			  percent, modules->module->path, count - 1, plural(count - 1));
}

static void warn_multiplexing(struct view *view)
{
	const struct profile *profile = view->profile;
	size_t count = 0, least = 0;
	double lowest = 1;

	for (size_t event = 0; event < profile->events.count; event++) {
		double share = counts_running_share(profile, event, NULL);

		if (share > 0.99 || !filter_has_event(profile, event))
			continue;
		count++;
		if (share < lowest) {
			lowest = share;
			least = event;
		}
	}
	if (count && !profile_has_notice(profile, "multiplexed"))
		view_warn(view, "multiplexed",
			  "%zu event%s took turns on the counters, %s for only %.0f%% of the time. Counts are scaled up to the whole time; numbers of samples are not.",
			  count, plural(count), profile->events.items[least].name, 100 * lowest);
}

void warn_without_stacks(struct view *view)
{
	if (view->histogram->all.samples && !view->histogram->stacks &&
	    !profile_is_imported(view->profile))
		view_warn(view, "no_stacks",
			  "the analysis took no stacks for %s, so no function has callers. Name that event with -ec to collect them.",
			  profile_event_name(view->profile));
	else if (view->histogram->all.samples && !view->histogram->with_callers)
		view_warn(view, "no_stacks",
			  "these samples have no stacks, so no function has callers. %s",
			  profile_is_imported(view->profile) ? "Give perf record -g." :
							       "Collect with -g, or with -stacks fp.");
}

void warn_without_lines(struct view *view)
{
	if (view->histogram->all.samples && !view->profile->lines.count)
		view_warn(view, "no_lines",
			  "the file has no source lines. Build with -g, or give a folder that has the debug files with -search-dir.");
}

static void warn_empty(struct view *view)
{
	const struct profile *profile = view->profile;
	const struct histogram *histogram = view->histogram;
	const struct tb7_event *event;
	const char *cause = NULL;

	if (counts_only(profile) || (view->of_intervals && histogram->all.intervals))
		return;
	if (histogram->all.samples) {
		bool takes_all = profile->events.items[profile->main_event].period == 1;

		if (!histogram->events[profile->main_event].samples)
			view_warn(view, "empty",
				  "no samples of %s, the event that percentages are of. Choose another with -event%s.",
				  profile_event_name(profile),
				  takes_all ? "" : ", or sample it more often with :sa=");
		return;
	}
	if (profile->filter && profile->nr_scanned && !histogram->all.intervals) {
		view_warn(view, "empty",
			  "no samples match %s%s. Without filters, 'sep -report summary' shows what the file's %.3f s have.%s",
			  profile->filter->text, histogram->all.idle ? ", but for idle ones" : "",
			  view->gaps.duration, profile->filter->stacks && profile->script_view ?
			  " A stack has a script's functions, or with -native its interpreter's." : "");
		return;
	}
	if (histogram->all.intervals)
		cause = "there are only waits and runs, which 'sep -report threading' shows.";
	else if (view->gaps.pauses.count && view->gaps.paused >= 0.99 * view->gaps.duration)
		cause = "the collection was paused throughout. " RESUME_ADVICE;
	else if (histogram->totals.lost_samples)
		cause = "all that were not idle were lost.";
	else if (histogram->totals.foreign_samples)
		cause = "only tasks outside the collector's pid namespace ran.";
	else if (histogram->all.idle)
		cause = "the sampled CPUs were idle throughout. Collect while the work is running.";
	else if (!profile->has_end || !strcmp(profile->end.cause, TB7_CAUSE_CUT))
		cause = "the file ends before the first of them.";
	else if (profile_is_imported(profile))
		cause = "perf recorded none. Record for longer, or more often with -F or -c.";
	else if (!profile->events.count)
		cause = "the file has no events.";
	if (cause) {
		view_warn(view, "empty", "no samples: %s", cause);
		return;
	}
	event = &profile->events.items[profile->main_event];
	if (event->period == 1) {
		view_warn(view, "empty", "no samples: in %.3f s %s had no %s%s.",
			  view->gaps.duration - view->gaps.paused,
			  profile->run.target_pid ? "the target" : "the sampled CPUs", event->name,
			  !(event->flags & SEP_EVENT_KERNEL) ? " in user mode" :
			  !(event->flags & SEP_EVENT_USER) ? " in the kernel" : "");
		return;
	}
	view_warn(view, "empty",
		  "no samples: in %.3f s %s did not run for one period of %s (%s %s). Sample for longer, or more often with -freq or :sa=.",
		  view->gaps.duration - view->gaps.paused,
		  profile->run.target_pid ? "the target" : "the sampled CPUs", event->name,
		  with_commas(event->period), event->kind == SEP_EVENT_CLOCK ? "ns" : "events");
}

void warnings_find(struct view *view)
{
	array_for_each(notice, &view->profile->notices)
		*array_push(&view->warnings) = *notice;
	warn_incomplete(view);
	warn_losses(view);
	warn_kernel(view);
	warn_cut(view);
	warn_unnamed(view);
	warn_multiplexing(view);
	warn_focus(view);
	warn_empty(view);
}
