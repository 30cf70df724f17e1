// SPDX-License-Identifier: GPL-2.0
/* The report threading: how each thread spent its lifetime, and how many CPUs were busy. */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/filter.h"
#include "report/analysis/analysis.h"
#include "report/analysis/offcpu_totals.h"
#include "report/kinds.h"
#include "report/table.h"

#define NAME		"threading"
#define USUAL_INTERVALS	25
#define MAX_INTERVALS	1000000
#define BAR_WIDTH	30
#define NOTABLE		10	/* percent of the threads' time */

struct busy_level {
	uint64_t cpus, time;
};

struct busy_interval {
	uint64_t start, length;
	double busy;		/* the on-CPU time within it */
};

struct threading {
	struct offcpu_totals totals;
	size_t nr_cpus;
	uint64_t collected;	/* the part of the totals' span that was not paused */

	ARRAY(struct busy_level) levels;
	ARRAY(struct busy_interval) timeline;
};

static void add_busy(struct threading *threading, uint64_t from, uint64_t to, size_t cpus)
{
	struct busy_interval *first = threading->timeline.items;

	/* Ends are rounded to ticks, so intervals on one CPU can overlap a little. */
	cpus = MIN(cpus, threading->nr_cpus);
	while (threading->levels.count <= cpus) {
		size_t level = threading->levels.count;

		*array_push(&threading->levels) = (struct busy_level){ .cpus = level };
	}
	threading->levels.items[cpus].time += to - from;
	while (cpus && from < to) {
		struct busy_interval *interval = first + (from - first->start) / first->length;
		uint64_t until = MIN(to, interval->start + interval->length);

		interval->busy += (double)(until - from) * (double)cpus;
		from = until;
	}
}

/* At least 1. */
static uint64_t collected_within(const struct view *view, uint64_t start, uint64_t end)
{
	double paused = gaps_paused_within(&view->gaps, profile_seconds(view->profile, start),
					   profile_seconds(view->profile, end));

	return MAX(end - start - MIN(gap_nanoseconds(paused), end - start), 1);
}

static int find_busy(struct threading *threading, const struct view *view, struct error *err)
{
	const struct offcpu_totals *totals = &threading->totals;
	uint64_t span = totals->end - totals->start, at = totals->start;
	uint64_t step = view->interval ?: round_interval(span / (USUAL_INTERVALS + 1) + 1);
	uint64_t *idle;
	long busy = 0;

	if (span / step >= MAX_INTERVALS)
		return error_set(err, STATUS_USAGE,
				 "that -interval makes more than %d rows. Give a longer one, or choose a part with -from and -to.",
				 MAX_INTERVALS);
	for (uint64_t left = span; left; left -= MIN(step, left))
		*array_push(&threading->timeline) =
			(struct busy_interval){ totals->end - left, MIN(step, left), 0 };
	array_for_each(edge, &totals->edges) {
		add_busy(threading, at, edge->time, (size_t)busy);
		at = edge->time;
		busy += edge->change;
	}
	add_busy(threading, at, totals->end, 0);
	threading->collected = collected_within(view, totals->start, totals->end);
	idle = &threading->levels.items[0].time;
	*idle -= MIN(*idle, span - MIN(span, threading->collected));
	return 0;
}

static void threading_free(struct threading *threading)
{
	offcpu_totals_free(&threading->totals);
	free(threading->levels.items);
	free(threading->timeline.items);
}

static int threading_find(struct threading *threading, struct view *view, struct error *err)
{
	const struct profile *profile = view->profile;

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		threading->nr_cpus += profile->cpus.items[cpu].sampled &&
				      filter_has_cpu(profile->filter, cpu);
	threading->nr_cpus = threading->nr_cpus ?: TB7_MAX_CPU;
	return offcpu_totals_find(&threading->totals, view->profile, err) ?:
	       find_busy(threading, view, err);
}

static double mean_busy(const struct threading *threading)
{
	const struct offcpu_totals *totals = &threading->totals;

	if (totals->end == totals->start)
		return NAN;
	return (double)totals->all.on_cpu / (double)threading->collected;
}

/* Text shows a percentage of the lifetime; CSV and JSON show seconds. */
static void put_part(struct table *table, const char *key, const char *title, uint64_t part,
		     uint64_t lifetime)
{
	if (table->object)
		table_seconds(table, key, title, part);
	else
		table_real(table, key, title, histogram_percent(part, lifetime), 1, "%");
}

static void put_times(struct table *table, const struct thread_time *time)
{
	const struct threading *threading = table->context;

	table_seconds(table, "lifetime", "Life", time->lifetime);
	put_part(table, "on_cpu", "On CPU", time->on_cpu, time->lifetime);
	put_part(table, "off_cpu", NULL, thread_time_off(time), time->lifetime);
	for (int reason = 0; reason < NR_REASONS; reason++) {
		const char *key = reason_names[reason].key, *title = reason_names[reason].title;

		table_spread(table);
		if (reason == REASON_RUN_QUEUE && !threading->totals.queue_known)
			table_real(table, key, title, NAN, 1, "");
		else
			put_part(table, key, title, time->off[reason], time->lifetime);
	}
	table_count(table, "waits", NULL, time->nr_intervals);
}

static void put_run(struct table *table, const void *row)
{
	const struct threading *threading = table->context;

	put_times(table, row);
	table_real(table, "busy_cpus", "Busy CPUs", mean_busy(threading), 2, "");
}

static void put_thread(struct table *table, const void *row)
{
	const struct thread_time *time = row;
	const struct profile *profile = table->view->profile;
	const struct profile_thread *thread = &profile->threads.items[time->thread];
	const struct tb7_process *process = &profile->processes.items[thread->process];

	put_times(table, time);
	table_number(table, "pid", NULL, process->pid);
	table_number(table, "tid", "TID", thread->tid);
	table_text(table, "process", NULL, or_unknown(process->name));
	table_text(table, "comm", "Thread", or_unknown(thread->last_name));
}

static void put_bar(struct table *table, double share)
{
	char bar[BAR_WIDTH + 1] = "";

	if (share > 0)
		memset(bar, '#', (size_t)lround(MIN(share, 1) * BAR_WIDTH));
	table_text(table, NULL, "", bar);
}

static void put_level(struct table *table, const void *row)
{
	const struct threading *threading = table->context;
	const struct busy_level *level = row;
	double percent = histogram_percent(level->time, threading->collected);

	table_number(table, "busy_cpus", "Busy CPUs", level->cpus);
	table_seconds(table, "seconds", "Time", level->time);
	table_real(table, "percent", "Percent", percent, 2, "%");
	put_bar(table, percent / 100);
}

static void put_interval(struct table *table, const void *row)
{
	const struct threading *threading = table->context;
	const struct busy_interval *interval = row;
	double busy = interval->busy / (double)collected_within(table->view, interval->start,
								interval->start + interval->length);

	table_real(table, "start", "From", profile_seconds(table->view->profile, interval->start),
		   table->object ? 6 : 3, " s");
	table_seconds(table, "seconds", NULL, interval->length);
	table_real(table, "busy_cpus", "Busy CPUs", busy, 2, "");
	put_bar(table, busy / (double)MAX(threading->levels.count - 1, 1));
}

static struct section run_section(struct threading *threading)
{
	return (struct section){ "run", "All threads", {
		TABLE_ROW(threading->totals.all), .put = put_run, .context = threading,
		.whole = true,
	} };
}

static void write_threading(struct view *view, struct threading *threading)
{
	struct section sections[] = {
		run_section(threading),
		{ "threads", "By thread",
		  { TABLE_ROWS(threading->totals.threads), .put = put_thread,
		    .context = threading } },
		{ "concurrency", "Time with so many CPUs busy",
		  { TABLE_ROWS(threading->levels), .put = put_level, .context = threading,
		    .whole = true } },
		{ "timeline", "Busy CPUs over time",
		  { TABLE_ROWS(threading->timeline), .put = put_interval, .context = threading,
		    .whole = true } },
	};

	sections_write(view, sections, ARRAY_SIZE(sections));
}

int threading_write(struct view *view, struct error *err)
{
	struct threading __cleanup(threading_free) threading = {};

	if (!offcpu_recorded(view->profile))
		return findings_refuse(view, "waits", NAME, err);
	if (threading_find(&threading, view, err))
		return -1;
	write_threading(view, &threading);
	return 0;
}

static void describe_site(struct view *view, struct findings *findings,
			  const struct offcpu_totals *totals, enum reason reason,
			  const char *what)
{
	const struct offcpu_site *site = totals->sites.items, *end = site + totals->sites.count;
	char __autofree *where = NULL, *waiter = NULL, *waker = NULL;

	while (site < end && site->reason != reason)
		site++;
	if (site == end)
		return;
	where = function_label(view->profile, site->own.function);
	waiter = thread_label(view->profile, site->thread.member);
	waker = thread_label(view->profile, site->waker.member);
	findings_add(findings->found, reason_names[reason].key,
		     "The longest wait %s is in %s: %.3f s in %s wait%s, %s %s%s%s.", what,
		     view_name(view, where), (double)site->time / 1e9,
		     with_commas(site->nr_intervals), plural(site->nr_intervals),
		     site->thread.nr_members > 1 ? "most of it by" : "by", waiter,
		     site->waker.member ? ", woken by " : "", site->waker.member ? waker : "");
}

/* To be freed. A reason with no time is left out, since it may just not have been recognized. */
static char *list_shares(const double shares[NR_REASONS], bool queue_known)
{
	static const char *const phrases[NR_REASONS] = {
		[REASON_LOCK] = "on locks",
		[REASON_CONDITION] = "on conditions",
		[REASON_IO] = "on I/O",
		[REASON_SLEEP] = "asleep",
		[REASON_RUN_QUEUE] = "on a run queue",
		[REASON_OTHER] = "in other waits",
	};
	char *text = xstrdup("");

	for (int reason = 0; reason < NR_REASONS; reason++) {
		if (shares[reason] >= 0.05)
			text_append(&text, ", ", "%.1f%% %s", shares[reason],
				    reason == REASON_RUN_QUEUE && !queue_known ? "preempted" :
										 phrases[reason]);
	}
	return text;
}

static void describe_threads(struct view *view, struct findings *findings,
			     const struct threading *threading)
{
	const struct offcpu_totals *totals = &threading->totals;
	const struct thread_time *all = &totals->all;
	uint64_t seen = all->on_cpu + thread_time_off(all);
	double shares[NR_REASONS];
	char __autofree *list = NULL;

	for (int reason = 0; reason < NR_REASONS; reason++)
		shares[reason] = histogram_percent(all->off[reason], all->lifetime);
	list = list_shares(shares, totals->queue_known);
	findings_add(findings->found, "time",
		     "%s thread%s kept %.2f of %zu CPU%s busy. Of the threads' time %.1f%% is on a CPU%s.",
		     with_commas(totals->threads.count), plural(totals->threads.count),
		     mean_busy(threading), threading->nr_cpus, plural(threading->nr_cpus),
		     histogram_percent(all->on_cpu, all->lifetime), list);
	if (all->off[REASON_LOCK] > all->on_cpu / 100)
		describe_site(view, findings, totals, REASON_LOCK, "for a lock");
	if (shares[REASON_IO] >= NOTABLE)
		describe_site(view, findings, totals, REASON_IO, "for I/O");
	if (all->off[REASON_RUN_QUEUE] > all->on_cpu / 4)
		findings_add(findings->found, "run_queue",
			     "Threads that could run waited %s%.3f s for a CPU: there are more of them than free CPUs, or a quota holds them back.",
			     totals->queue_known ? "" : "at least ",
			     (double)all->off[REASON_RUN_QUEUE] / 1e9);
	if (!totals->queue_known)
		findings_add(findings->missing, "no_run_queue",
			     "Time on a run queue is unknown, for want of the moments of wake-ups. Each wait lasts until its thread has a CPU again.");
	if (shares[REASON_OTHER] >= NOTABLE)
		findings_add(findings->missing, "no_reason",
			     "%.1f%% of the threads' time has no known reason: they were waiting before the collection began, are the kernel's, or have stacks without names.",
			     shares[REASON_OTHER]);
	if (seen < all->lifetime - all->lifetime / 100)
		findings_add(findings->missing, "unaccounted",
			     "%.1f%% of the threads' time is in no run and no wait: a filter leaves it out, or records were lost.",
			     histogram_percent(all->lifetime - seen, all->lifetime));
	findings_add(findings->found, "next",
		     "'-report waits' has the stacks and the wakers, and '-report threading' each thread and the busy CPUs.");
}

int threading_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct threading __cleanup(threading_free) threading = {};

	if (threading_find(&threading, view, err))
		return -1;
	if (threading.totals.end > threading.totals.start)
		describe_threads(view, findings, &threading);
	else
		findings_add(findings->missing, "no_waits",
			     "There are no runs or waits: the %s engine saw no thread come on a CPU or leave one.",
			     or_unknown(view->profile->run.engine));
	findings->run = table_rows_json(view, run_section(&threading).table);
	return 0;
}
