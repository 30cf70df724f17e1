// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/offcpu_findings.h"

#include "base/text.h"
#include "format/grid.h"

#define NOTABLE		10	/* percent of the time that is not idle */

static double share_of(const struct thread_time *all, enum reason reason)
{
	return histogram_percent(all->off[reason] - all->resting[reason], thread_time_active(all));
}

static void describe_site(struct view *view, struct findings *findings,
			  const struct offcpu_totals *totals, enum reason reason,
			  const char *what)
{
	const struct offcpu_site *site = totals->sites.items, *end = site + totals->sites.count;
	char __autofree *where = NULL, *waiter = NULL, *waker = NULL;

	while (site < end && site->verdict.reason != reason)
		site++;
	if (site == end || site->is_idle)
		return;
	where = function_label(view->profile, site->own.function);
	waiter = thread_label(view->profile, site->thread.member);
	waker = thread_label(view->profile, site->waker.member);
	findings_add(findings->found, reason_names[reason].key,
		     "The longest wait %s is in %s: %.3f s in %s wait%s, %s %s%s%s.%s", what,
		     view_name(view, where), (double)site->time / 1e9,
		     with_commas(site->nr_intervals), plural(site->nr_intervals),
		     site->thread.nr_members > 1 ? "most of it by" : "by", waiter,
		     site->waker.member ? ", woken by " : "", site->waker.member ? waker : "",
		     site->verdict.is_guess ? " That reason is a guess." : "");
}

/* The reason with the most time comes first. */
static void describe_sites(struct view *view, struct findings *findings,
			   const struct offcpu_totals *totals)
{
	const struct thread_time *all = &totals->all;
	struct {
		enum reason reason;
		const char *what;
		bool is_due;
	} kinds[] = {
		{ REASON_LOCK, "for a lock", all->off[REASON_LOCK] > all->on_cpu / 100 },
		{ REASON_IO, "for I/O", share_of(all, REASON_IO) >= NOTABLE },
		{ REASON_CONDITION, "for another thread or process",
		  share_of(all, REASON_CONDITION) >= NOTABLE },
	};

	for (size_t round = 0; round < ARRAY_SIZE(kinds); round++) {
		typeof(&kinds[0]) most = NULL;

		for (typeof(most) kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
			if (kind->is_due &&
			    (!most || share_of(all, kind->reason) > share_of(all, most->reason)))
				most = kind;
		}
		if (!most)
			return;
		describe_site(view, findings, totals, most->reason, most->what);
		most->is_due = false;
	}
}

/* To be freed. A reason with no time is left out, since it may just not have been recognized. */
static char *list_shares(const struct offcpu_totals *totals)
{
	static const char *const phrases[REASON_IDLE] = {
		[REASON_LOCK] = "on locks",
		[REASON_CONDITION] = "on conditions",
		[REASON_IO] = "on I/O",
		[REASON_SLEEP] = "asleep",
		[REASON_RUN_QUEUE] = "on a run queue",
		[REASON_OTHER] = "in other waits",
	};
	char *text = xstrdup("");

	for (int reason = 0; reason < REASON_IDLE; reason++) {
		double share = share_of(&totals->all, reason);

		if (share >= 0.05)
			text_append(&text, ", ", "%.1f%% %s", share,
				    reason == REASON_RUN_QUEUE && !totals->queue_known ?
				    "preempted" : phrases[reason]);
	}
	return text;
}

static void describe_idle(struct findings *findings, const struct offcpu_totals *totals)
{
	uint64_t idle = thread_time_idle(&totals->all), guessed = 0;
	size_t nr_idle = 0;
	char __autofree *more = NULL;

	array_for_each(time, &totals->threads)
		nr_idle += thread_is_idle(time);
	array_for_each(site, &totals->sites) {
		if (site->is_idle &&
		    (site->verdict.is_guess || site->verdict.reason != REASON_IDLE))
			guessed += site->time - site->queued;
	}
	if (nr_idle)
		text_append(&more, "", " %s thread%s did little else.", with_commas(nr_idle),
			    plural(nr_idle));
	if (guessed)
		text_append(&more, "", " For %.3f s it is a guess.", (double)guessed / 1e9);
	findings_add(findings->found, "idle",
		     "Set apart as idle: %.3f s of waiting for work.%s", (double)idle / 1e9,
		     more ?: "");
}

static void describe_gaps(struct findings *findings, const struct offcpu_totals *totals)
{
	const struct thread_time *all = &totals->all;
	uint64_t seen = all->on_cpu + thread_time_off(all), guessed = 0;

	array_for_each(site, &totals->sites)
		guessed += site->verdict.is_guess && !site->is_idle ? site->time - site->queued : 0;
	if (!totals->queue_known)
		findings_add(findings->missing, "no_run_queue",
			     "Time on a run queue is unknown, for want of the moments of wake-ups. Each wait lasts until its thread has a CPU again.");
	if (share_of(all, REASON_OTHER) >= NOTABLE)
		findings_add(findings->missing, "no_reason",
			     "%.1f%% of the threads' time has no known reason: their stacks have no names, or they were asleep at the start and could not be read. That needs root, or the same user and a kernel.yama.ptrace_scope of 0.",
			     share_of(all, REASON_OTHER));
	if (histogram_percent(guessed, thread_time_active(all)) >= 1)
		findings_add(findings->missing, "guessed",
			     "For %.1f%% of the threads' time the reason is a guess: no function in the stack tells for sure.",
			     histogram_percent(guessed, thread_time_active(all)));
	if (seen < all->lifetime - all->lifetime / 100)
		findings_add(findings->missing, "unaccounted",
			     "%.1f%% of the threads' time is in no run and no wait: a filter leaves it out, or records were lost.",
			     histogram_percent(all->lifetime - seen, all->lifetime));
}

void offcpu_findings(struct view *view, struct findings *findings,
		     const struct offcpu_totals *totals, double busy, size_t nr_cpus)
{
	const struct thread_time *all = &totals->all;
	uint64_t active = thread_time_active(all);
	char __autofree *list = list_shares(totals);
	char __autofree *shares =
		xasprintf("Of the threads' time%s %.1f%% is on a CPU%s.",
			  thread_time_idle(all) ? " that is not idle," : "",
			  histogram_percent(all->on_cpu, active), list);

	findings_add(findings->found, "time", "%s thread%s kept %.2f of %zu CPU%s busy. %s",
		     with_commas(totals->threads.count), plural(totals->threads.count), busy,
		     nr_cpus, plural(nr_cpus),
		     active || !thread_time_idle(all) ? shares : "All of their time is idle.");
	describe_sites(view, findings, totals);
	if (all->off[REASON_RUN_QUEUE] > all->on_cpu / 4)
		findings_add(findings->found, "run_queue",
			     "Threads that could run waited %s%.3f s for a CPU: there are more of them than free CPUs, or a quota holds them back.",
			     totals->queue_known ? "" : "at least ",
			     (double)all->off[REASON_RUN_QUEUE] / 1e9);
	if (active && thread_time_idle(all))
		describe_idle(findings, totals);
	describe_gaps(findings, totals);
	findings_add(findings->found, "next",
		     "'-report waits' has the stacks and the wakers, and '-report threading' each thread and the busy CPUs.");
}
