// SPDX-License-Identifier: GPL-2.0
/* What a reader of any report must know before trusting it. */
#include "output/sheet.h"
#include "output/view.h"
#include "uapi/sepdrv.h"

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
	const struct tally *tally = view->tally;
	const struct tb7_totals *totals = &tally->totals;
	uint64_t lost = totals->lost_samples;

	if (lost)
		view_warn(view, "lost",
			  "lost %s sample%s (%.2f%% of those taken) that the collector did not read in time. Sample less often, with -freq or :sa=.",
			  with_commas(lost), plural(lost),
			  tally_percent(lost, lost + tally->all.samples + tally->all.idle));
	if (totals->lost_tasks)
		view_warn(view, "lost_tasks",
			  "lost %s record%s of processes and mappings, so some samples may lack their names or have outdated ones. Sample less often, with -freq or :sa=.",
			  with_commas(totals->lost_tasks), plural(totals->lost_tasks));
	if (totals->throttles)
		view_warn(view, "throttled",
			  "sampling was throttled %s time%s to keep the machine usable, so busy stretches have too few samples. Sample less often, with -freq or :sa=.",
			  with_commas(totals->throttles), plural(totals->throttles));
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
	if (view->profile->has_end)
		view_warn(view, "kernel_names",
			  "kernel functions have no names, because /proc/kallsyms hid their addresses from the collector. Collect as root with the sysctl kernel.kptr_restrict below 2, or through the driver.");
	else
		view_warn(view, "kernel_names",
			  "kernel functions have no names: an unfinished file gets them only on the machine that made it, before a reboot, from a user who may read the addresses in /proc/kallsyms.");
}

static void warn_too_short(struct view *view)
{
	const struct tb7_event *event = &view->profile->events.items[0];

	view_warn(view, "empty",
		  "no samples: in %.3f s %s did not run for one period of %s (%s %s). Sample for longer, or more often with -freq or :sa=.",
		  view->gaps.duration - view->gaps.paused,
		  view->profile->run.target_pid ? "the target" : "the sampled CPUs", event->name,
		  with_commas(event->period), event->kind == SEP_EVENT_CLOCK ? "ns" : "events");
}

static void warn_empty(struct view *view)
{
	const struct profile *profile = view->profile;
	const struct tally *tally = view->tally;
	const char *cause = NULL;

	if (tally->all.samples) {
		if (!tally->events[0].samples)
			view_warn(view, "empty",
				  "no samples of %s, the event that percentages are of. Put another event first, or sample it more often with :sa=.",
				  profile->events.items[0].name);
		return;
	}
	if (view->gaps.pauses.count && view->gaps.paused >= 0.99 * view->gaps.duration)
		cause = "the collection was paused throughout. Start it with sep -resume.";
	else if (tally->totals.lost_samples)
		cause = "all that were not idle were lost.";
	else if (tally->totals.foreign_samples)
		cause = "only tasks outside the collector's pid namespace ran.";
	else if (tally->all.idle)
		cause = "the sampled CPUs were idle throughout. Collect while the work is running.";
	else if (!profile->has_end || !profile->events.count)
		cause = "the file ends before the first of them.";
	if (cause)
		view_warn(view, "empty", "no samples: %s", cause);
	else
		warn_too_short(view);
}

void warnings_find(struct view *view)
{
	for (size_t i = 0; i < view->profile->notices.count; i++)
		*array_push(&view->warnings) = view->profile->notices.items[i];
	warn_incomplete(view);
	warn_losses(view);
	warn_kernel(view);
	warn_empty(view);
}
