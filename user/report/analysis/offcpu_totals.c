// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/offcpu_totals.h"

#include <sys/param.h>

#include "profile/filter.h"
#include "profile/script_view.h"

/* What is worked out once for each distinct location and frame, as a wait and as a preemption. */
struct stack_class {
	uint32_t path;		/* numbers what tells its site from others */
	struct stack_entry own;
	uint32_t location, frame;	/* as they are shown */
};

struct summing {
	struct profile *profile;
	struct offcpu_totals *totals;
	struct wait_classifier *classifier;
	struct stack stack;
	struct idmap threads, stacks, paths, sites, site_processes;
	struct contributors waiters, wakers;
	uint64_t nearly_all;	/* of the time from the first lifetime's start to the last's end */

	ARRAY(struct stack_class) known;
	ARRAY(struct tb7_sample) unbroken;	/* waits that may be idle, and last as long */
};

bool offcpu_recorded(const struct profile *profile)
{
	array_for_each(event, &profile->events)
		if (event->kind == SEP_EVENT_SWITCH)
			return true;
	return false;
}

uint64_t thread_time_off(const struct thread_time *time)
{
	uint64_t sum = 0;

	for (int reason = 0; reason < NR_REASONS; reason++)
		sum += time->off[reason];
	return sum;
}

uint64_t thread_time_idle(const struct thread_time *time)
{
	uint64_t sum = 0;

	for (int reason = 0; reason < NR_REASONS; reason++)
		sum += time->resting[reason];
	return sum;
}

char *thread_label(const struct profile *profile, uint32_t thread)
{
	const struct profile_thread *row = &profile->threads.items[thread];

	return xasprintf("%s (%u)", or_unknown(row->last_name), row->tid);
}

static struct thread_time *time_of(struct summing *summing, uint64_t thread)
{
	uint32_t first = summing->profile->threads.items[thread].first;
	uint32_t number = idmap_get(&summing->threads, first, 0);

	if (number == summing->totals->threads.count)
		*array_push(&summing->totals->threads) = (struct thread_time){ .thread = first };
	return &summing->totals->threads.items[number];
}

/* A script's offsets differ from one row of its module to the next. */
static uint64_t call_site(const struct profile *profile, const struct stack_entry *entry)
{
	if (profile_is_script(profile, entry->function))
		return pair_of(entry->function, entry->line ? entry->line->number : 0);
	return profile->locations.items[entry->location].offset;
}

/*
 * Numbers a stack's functions. The kernel's count only where there are no others: they vary with
 * its version, and with how the stack was taken. Two locks in one function are two sites, but
 * preemptions anywhere in it are one.
 */
static uint32_t number_path(struct summing *summing, const struct stack_entry *own,
			    const struct wait_verdict *verdict)
{
	const struct stack *stack = &summing->stack;
	uint32_t path = 0;

	for (size_t i = stack->entries.count; i--;) {
		const struct stack_entry *entry = &stack->entries.items[i];

		if (entry < own && (verdict->reason == REASON_RUN_QUEUE ||
				    location_in_kernel(summing->profile, entry->location)))
			break;
		path = 1 + idmap_get(&summing->paths, path, entry->function);
	}
	if (verdict->reason == REASON_RUN_QUEUE)
		return path;
	if (verdict->is_known)
		path = 1 + idmap_get(&summing->paths, pair_of(2, path), verdict->decider);
	return 1 + idmap_get(&summing->paths, pair_of(1, path), call_site(summing->profile, own));
}

static const struct stack_class *classify_stack(struct summing *summing,
						const struct tb7_sample *sample,
						const struct wait_verdict *verdict)
{
	uint32_t number = idmap_get(&summing->stacks, pair_of(verdict->reason, sample->location),
				    sample->frame);
	struct tb7_sample shown = *sample;
	const struct stack_entry *own;

	if (number < summing->known.count)
		return &summing->known.items[number];
	if (summing->profile->script_view)
		script_view_apply(summing->profile, &shown);
	stack_expand(&summing->stack, summing->profile, (uint32_t)shown.location,
		     (uint32_t)shown.frame);
	own = stack_own_entry(summing->profile, &summing->stack, verdict);
	*array_push(&summing->known) = (struct stack_class){
		number_path(summing, own, verdict), *own, (uint32_t)shown.location,
		(uint32_t)shown.frame,
	};
	return &summing->known.items[number];
}

static void add_to_site(struct summing *summing, const struct tb7_sample *sample,
			const struct wait_verdict *verdict, bool is_idle)
{
	const struct profile_thread *threads = summing->profile->threads.items;
	const struct stack_class *known = classify_stack(summing, sample, verdict);
	uint32_t number = idmap_get(&summing->sites, known->path,
				    pair_of(verdict->reason, 2U * verdict->is_guess + is_idle));
	size_t nr_pairs = summing->site_processes.keys.count;
	struct offcpu_site *site;

	if (number == summing->totals->sites.count)
		*array_push(&summing->totals->sites) = (struct offcpu_site){ .is_idle = is_idle };
	site = &summing->totals->sites.items[number];
	if (sample->weight >= site->longest) {
		site->longest = sample->weight;
		site->verdict = *verdict;
		site->own = known->own;
		site->location = known->location;
		site->frame = known->frame;
	}
	site->nr_intervals++;
	site->time += sample->weight;
	site->queued += verdict->queued;
	site->nr_processes += idmap_get(&summing->site_processes, number,
					threads[sample->thread].process) == nr_pairs;
	contributors_add(&summing->waiters, &site->thread, number, threads[sample->thread].first,
			 sample->weight);
	contributors_add(&summing->wakers, &site->waker, number, threads[sample->link].first,
			 sample->weight);
}

static void add_wait(struct summing *summing, const struct tb7_sample *sample,
		     const struct wait_verdict *verdict, bool is_idle)
{
	struct thread_time *time = time_of(summing, sample->thread);
	uint64_t blocked = sample->weight - verdict->queued;

	time->nr_intervals++;
	time->off[verdict->reason] += blocked;
	time->off[REASON_RUN_QUEUE] += verdict->queued;
	time->resting[verdict->reason] += is_idle ? blocked : 0;
	time->guessed += verdict->is_guess ? blocked : 0;
	time->stackless += sample->location ? 0 : blocked;
	if (!filter_has_reason(summing->profile->filter, verdict->reason))
		return;
	time->chosen += sample->weight;
	add_to_site(summing, sample, verdict, is_idle);
}

static void add_off_cpu(struct summing *summing, const struct tb7_sample *sample)
{
	struct wait_verdict verdict = wait_classify(summing->classifier, sample);
	const struct tb7_run *run = &summing->profile->run;
	/* A whole machine has many threads that await input which never comes. */
	bool may_rest = verdict.may_rest || (!run->target_pid && !run->target_cgroup[0] &&
					     !verdict.is_known && verdict.reason == REASON_IO);

	if (may_rest && sample->weight >= summing->nearly_all)
		*array_push(&summing->unbroken) = *sample;
	else
		add_wait(summing, sample, &verdict, verdict.reason == REASON_IDLE);
}

/*
 * No row knows a program's own pool. But a thread that waits as a pool's would, from the start to
 * the end, has had no part in the work of the others. If there was none, its wait is all the news.
 */
static void add_unbroken(struct summing *summing)
{
	uint64_t work = 0;

	array_for_each(time, &summing->totals->threads)
		work += thread_time_active(time);
	array_for_each(sample, &summing->unbroken) {
		struct wait_verdict verdict = wait_classify(summing->classifier, sample);

		add_wait(summing, sample, &verdict, work >= summing->nearly_all / 2);
	}
}

static uint64_t nearly_all_of(const struct profile *profile)
{
	uint64_t start = UINT64_MAX, end = 0;

	array_for_each(lifetime, &profile->lifetimes) {
		start = MIN(start, lifetime->start);
		end = MAX(end, lifetime->end);
	}
	return end > start ? end - start - (end - start) / 10 : UINT64_MAX;
}

static void extend_span(struct offcpu_totals *totals, uint64_t start, uint64_t end)
{
	totals->start = MIN(totals->start, start);
	totals->end = MAX(totals->end, end);
}

static void add_on_cpu(struct summing *summing, const struct tb7_sample *sample)
{
	uint64_t end = sample->time * summing->profile->run.tick;
	uint64_t start = end - MIN(end, sample->weight);

	time_of(summing, sample->thread)->on_cpu += sample->weight;
	busy_edges_add(&summing->totals->edges, start, end);
	extend_span(summing->totals, start, end);
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct summing *summing = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint64_t kind = summing->profile->events.items[sample->event].kind;

		if (sample->flags & TB7_SAMPLE_IDLE)
			continue;
		if (kind == SEP_EVENT_SWITCH)
			add_off_cpu(summing, sample);
		else if (kind == TB7_EVENT_RUNNING)
			add_on_cpu(summing, sample);
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_time *a = left, *b = right;

	return thread_is_idle(a) - thread_is_idle(b) ?:
	       compare_u64(b->on_cpu + b->off[REASON_LOCK], a->on_cpu + a->off[REASON_LOCK]) ?:
	       compare_u64(a->thread, b->thread);
}

static int compare_chosen(const void *left, const void *right)
{
	const struct thread_time *a = left, *b = right;

	return compare_u64(b->chosen, a->chosen) ?: compare_u64(a->thread, b->thread);
}

static int compare_sites(const void *left, const void *right)
{
	const struct offcpu_site *a = left, *b = right;

	return a->is_idle - b->is_idle ?: compare_u64(b->time, a->time) ?:
	       compare_u64(a->frame, b->frame) ?: compare_u64(a->location, b->location) ?:
	       compare_u64(a->verdict.reason, b->verdict.reason);
}

static void add_time(struct thread_time *all, const struct thread_time *time)
{
	all->lifetime += time->lifetime;
	all->on_cpu += time->on_cpu;
	all->guessed += time->guessed;
	all->stackless += time->stackless;
	all->nr_intervals += time->nr_intervals;
	for (int reason = 0; reason < NR_REASONS; reason++) {
		all->off[reason] += time->off[reason];
		all->resting[reason] += time->resting[reason];
	}
}

static void finish(struct summing *summing)
{
	const struct filter *filter = summing->profile->filter;
	struct offcpu_totals *totals = summing->totals;

	add_unbroken(summing);
	array_for_each(lifetime, &summing->profile->lifetimes) {
		if (lifetime->end <= lifetime->start)
			continue;
		/* Within a function, a thread's time is the sum of the chosen intervals. */
		if (!filter || !filter->stacks)
			time_of(summing, lifetime->thread)->lifetime +=
				lifetime->end - lifetime->start;
		extend_span(totals, lifetime->start, lifetime->end);
	}
	totals->start = MIN(totals->start, totals->end);
	array_for_each(time, &totals->threads) {
		/* A truncated file has no lifetimes for the threads that were still alive. */
		time->lifetime = time->lifetime ?: time->on_cpu + thread_time_off(time);
		add_time(&totals->all, time);
	}
	array_sort(totals->threads.items, totals->threads.count, sizeof(struct thread_time),
		   filter && filter->reasons ? compare_chosen : compare_threads);
	array_sort(totals->sites.items, totals->sites.count, sizeof(struct offcpu_site),
		   compare_sites);
	busy_edges_finish(&totals->edges, totals->end);
}

int offcpu_totals_find(struct offcpu_totals *totals, struct profile *profile, struct error *err)
{
	struct summing summing = {
		profile, totals, wait_classifier_new(profile), .nearly_all = nearly_all_of(profile),
	};
	int failed;

	*totals = (struct offcpu_totals){ .start = UINT64_MAX };
	/* Without the time of a wake-up, nothing tells where blocking ends and queueing begins. */
	totals->queue_known = !profile_has_notice(profile, "no_wakers") &&
			      !profile_has_notice(profile, "lost_wakes");
	failed = recorded_each_sample(profile, add_samples, &summing, err);
	if (!failed)
		finish(&summing);
	free(summing.stack.entries.items);
	free(summing.known.items);
	free(summing.unbroken.items);
	wait_classifier_free(summing.classifier);
	idmap_free(&summing.site_processes);
	idmap_free(&summing.threads);
	idmap_free(&summing.stacks);
	idmap_free(&summing.paths);
	idmap_free(&summing.sites);
	contributors_free(&summing.waiters);
	contributors_free(&summing.wakers);
	return failed;
}

void offcpu_totals_free(struct offcpu_totals *totals)
{
	free(totals->threads.items);
	free(totals->sites.items);
	free(totals->edges.items);
}
