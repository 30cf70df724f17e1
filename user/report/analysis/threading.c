// SPDX-License-Identifier: GPL-2.0
/* Where each thread's life went, and how many CPUs were busy. */
#include <math.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/findings.h"
#include "analysis/sections.h"
#include "analysis/stretches.h"
#include "profile/filter.h"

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
	double busy;		/* the sum of the runs within it */
};

struct threading {
	struct stretches stretches;
	size_t nr_cpus;

	ARRAY(struct busy_level) levels;
	ARRAY(struct busy_interval) timeline;
};

static void add_busy(struct threading *threading, uint64_t from, uint64_t to, size_t cpus)
{
	struct busy_interval *first = threading->timeline.items;

	/* Ends are rounded to ticks, so runs on one CPU can overlap a little. */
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

static int find_busy(struct threading *threading, const struct view *view, struct error *err)
{
	const struct stretches *stretches = &threading->stretches;
	uint64_t span = stretches->end - stretches->start, at = stretches->start;
	uint64_t step = view->interval ?: round_interval(span / (USUAL_INTERVALS + 1) + 1);
	long busy = 0;

	if (span / step >= MAX_INTERVALS)
		return error_set(err, STATUS_USAGE,
				 "that -interval makes more than %d rows. Give a longer one, or choose a part with -from and -to.",
				 MAX_INTERVALS);
	for (uint64_t left = span; left; left -= MIN(step, left))
		*array_push(&threading->timeline) =
			(struct busy_interval){ stretches->end - left, MIN(step, left), 0 };
	for (size_t i = 0; i < stretches->edges.count; i++) {
		add_busy(threading, at, stretches->edges.items[i].time, (size_t)busy);
		at = stretches->edges.items[i].time;
		busy += stretches->edges.items[i].change;
	}
	add_busy(threading, at, stretches->end, 0);
	return 0;
}

static void threading_free(struct threading *threading)
{
	stretches_free(&threading->stretches);
	free(threading->levels.items);
	free(threading->timeline.items);
}

static int threading_find(struct threading *threading, struct view *view, struct error *err)
{
	const struct profile *profile = view->profile;

	*threading = (struct threading){};
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		threading->nr_cpus += profile->cpus.items[cpu].sampled &&
				      filter_has_cpu(profile->filter, cpu);
	threading->nr_cpus = threading->nr_cpus ?: TB7_MAX_CPU;
	if (stretches_find(&threading->stretches, view->profile, err))
		return -1;
	if (!find_busy(threading, view, err))
		return 0;
	threading_free(threading);
	return -1;
}

static double mean_busy(const struct stretches *stretches)
{
	return (double)stretches->all.running / (double)(stretches->end - stretches->start);
}

/* Text has shares of the life, and the others have seconds. */
static void put_part(struct table *table, const char *key, const char *title, uint64_t part,
		     uint64_t life)
{
	if (table->object)
		table_seconds(table, key, title, part);
	else
		table_real(table, key, title, tally_percent(part, life), 1, "%");
}

static void put_times(struct table *table, const struct thread_time *time)
{
	const struct threading *threading = table->context;

	table_seconds(table, "lifetime", "Life", time->life);
	put_part(table, "on_cpu", "On CPU", time->running, time->life);
	put_part(table, "off_cpu", NULL, thread_time_off(time), time->life);
	for (int reason = 0; reason < NR_REASONS; reason++) {
		const char *key = reason_names[reason].key, *title = reason_names[reason].title;

		table_spread(table);
		if (reason == REASON_RUN_QUEUE && !threading->stretches.queue_known)
			table_real(table, key, title, NAN, 1, "");
		else
			put_part(table, key, title, time->off[reason], time->life);
	}
	table_count(table, "waits", NULL, time->waits);
}

static void put_run(struct table *table, const void *row)
{
	const struct threading *threading = table->context;

	put_times(table, row);
	table_real(table, "busy_cpus", "Busy CPUs", mean_busy(&threading->stretches), 2, "");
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
	const struct stretches *stretches = &((const struct threading *)table->context)->stretches;
	const struct busy_level *level = row;
	double percent = tally_percent(level->time, stretches->end - stretches->start);

	table_number(table, "busy_cpus", "Busy CPUs", level->cpus);
	table_seconds(table, "seconds", "Time", level->time);
	table_real(table, "percent", "Percent", percent, 2, "%");
	put_bar(table, percent / 100);
}

static void put_interval(struct table *table, const void *row)
{
	const struct threading *threading = table->context;
	const struct busy_interval *interval = row;
	double busy = interval->busy / (double)interval->length;

	table_real(table, "start", "From", profile_seconds(table->view->profile, interval->start),
		   table->object ? 6 : 3, " s");
	table_seconds(table, "seconds", NULL, interval->length);
	table_real(table, "busy_cpus", "Busy CPUs", busy, 2, "");
	put_bar(table, busy / (double)MAX(threading->levels.count - 1, 1));
}

static struct section run_section(struct threading *threading)
{
	return (struct section){ "run", "All threads", {
		.rows = &threading->stretches.all, .count = 1,
		.row_size = sizeof(struct thread_time), .put = put_run, .context = threading,
		.whole = true,
	} };
}

static void write_threading(struct view *view, struct threading *threading)
{
	struct section sections[] = {
		run_section(threading),
		{ "threads", "By thread",
		  { TABLE_ROWS(threading->stretches.threads), .put = put_thread,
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
	struct threading threading;

	if (!stretches_exist(view->profile))
		return findings_refuse(view, "waits", NAME, err);
	if (threading_find(&threading, view, err))
		return -1;
	write_threading(view, &threading);
	threading_free(&threading);
	return 0;
}

static void describe_site(struct view *view, struct findings *findings,
			  const struct stretches *stretches, enum reason reason, const char *what)
{
	const struct wait_site *site = stretches->sites.items, *end = site + stretches->sites.count;
	char *place, *waiter, *waker;

	while (site < end && site->reason != reason)
		site++;
	if (site == end)
		return;
	place = function_label(view->profile, site->own.function);
	waiter = thread_label(view->profile, site->thread.member);
	waker = thread_label(view->profile, site->waker.member);
	findings_add(findings->found, reason_names[reason].key,
		     "The longest wait %s is in %s: %.3f s in %s wait%s, %s %s%s%s.", what, place,
		     (double)site->time / 1e9, with_commas(site->waits), plural(site->waits),
		     site->thread.nr_members > 1 ? "most of it by" : "by", waiter,
		     site->waker.member ? ", woken by " : "", site->waker.member ? waker : "");
	free(place);
	free(waiter);
	free(waker);
}

/* To be freed. A reason without time is left out, as it may only have gone unrecognized. */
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
		char *before = text;

		if (shares[reason] < 0.05)
			continue;
		text = xasprintf("%s, %.1f%% %s", before, shares[reason],
				 reason == REASON_RUN_QUEUE && !queue_known ? "preempted" :
									      phrases[reason]);
		free(before);
	}
	return text;
}

static void describe_threads(struct view *view, struct findings *findings,
			     const struct threading *threading)
{
	const struct stretches *stretches = &threading->stretches;
	const struct thread_time *all = &stretches->all;
	uint64_t seen = all->running + thread_time_off(all);
	double shares[NR_REASONS];
	char *list;

	for (int reason = 0; reason < NR_REASONS; reason++)
		shares[reason] = tally_percent(all->off[reason], all->life);
	list = list_shares(shares, stretches->queue_known);
	findings_add(findings->found, "time",
		     "%s thread%s kept %.2f of %zu CPU%s busy. Of the threads' time %.1f%% is on a CPU%s.",
		     with_commas(stretches->threads.count), plural(stretches->threads.count),
		     mean_busy(stretches), threading->nr_cpus, plural(threading->nr_cpus),
		     tally_percent(all->running, all->life), list);
	free(list);
	if (all->off[REASON_LOCK] > all->running / 100)
		describe_site(view, findings, stretches, REASON_LOCK, "for a lock");
	if (shares[REASON_IO] >= NOTABLE)
		describe_site(view, findings, stretches, REASON_IO, "for I/O");
	if (all->off[REASON_RUN_QUEUE] > all->running / 4)
		findings_add(findings->found, "run_queue",
			     "Threads that could run waited %s%.3f s for a CPU: there are more of them than free CPUs, or a quota holds them back.",
			     stretches->queue_known ? "" : "at least ",
			     (double)all->off[REASON_RUN_QUEUE] / 1e9);
	if (!stretches->queue_known)
		findings_add(findings->missing, "no_run_queue",
			     "Time on a run queue is unknown, for want of the moments of wake-ups. Each wait lasts until its thread has a CPU again.");
	if (shares[REASON_OTHER] >= NOTABLE)
		findings_add(findings->missing, "no_reason",
			     "%.1f%% of the threads' time has no known reason: they were waiting before the collection began, are the kernel's, or have stacks without names.",
			     shares[REASON_OTHER]);
	if (seen < all->life - all->life / 100)
		findings_add(findings->missing, "unaccounted",
			     "%.1f%% of the threads' time is in no run and no wait: a filter leaves it out, or records were lost.",
			     tally_percent(all->life - seen, all->life));
	findings_add(findings->found, "next",
		     "'-report waits' has the stacks and the wakers, and '-report threading' each thread and the busy CPUs.");
}

int threading_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct threading threading;
	struct section run;

	if (threading_find(&threading, view, err))
		return -1;
	if (threading.stretches.end > threading.stretches.start)
		describe_threads(view, findings, &threading);
	else
		findings_add(findings->missing, "no_waits",
			     "There are no runs or waits: the %s engine saw no thread come on a CPU or leave one.",
			     or_unknown(view->profile->run.engine));
	run = run_section(&threading);
	findings->run = section_json(view, &run);
	threading_free(&threading);
	return 0;
}
