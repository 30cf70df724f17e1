// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/offcpu_totals.h"

#include <sys/param.h>

#include "profile/script_view.h"

/* What is worked out once for each distinct location and frame. */
struct stack_class {
	enum reason reason;
	uint32_t path;		/* numbers its functions and the call site in @own */
	uint32_t own_path;	/* numbers its functions from @own outwards */
	struct stack_entry own;
	uint32_t location, frame;	/* as they are shown */
};

struct summing {
	struct profile *profile;
	struct offcpu_totals *totals;
	uint8_t *reason_cache;
	struct stack stack;
	struct idmap threads, stacks, paths, sites;
	struct contributors waiters, wakers;

	ARRAY(struct stack_class) known;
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

/* @sample is as it was recorded: frames that are not shown can tell the reason. */
static const struct stack_class *classify_stack(struct summing *summing,
						const struct tb7_sample *sample)
{
	uint32_t number = idmap_get(&summing->stacks, sample->location, sample->frame);
	const struct stack *stack = &summing->stack;
	struct tb7_sample shown = *sample;
	const struct stack_entry *own;
	enum reason reason;
	struct stack_class *known;

	if (number < summing->known.count)
		return &summing->known.items[number];
	stack_expand(&summing->stack, summing->profile, (uint32_t)sample->location,
		     (uint32_t)sample->frame);
	reason = reason_of_stack(summing->reason_cache, summing->profile, stack);
	if (summing->profile->script_view) {
		script_view_apply(summing->profile, &shown);
		stack_expand(&summing->stack, summing->profile, (uint32_t)shown.location,
			     (uint32_t)shown.frame);
	}
	own = stack_own_entry(summing->profile, stack);
	known = array_push(&summing->known);
	*known = (struct stack_class){
		.reason = reason, .own = *own,
		.location = (uint32_t)shown.location, .frame = (uint32_t)shown.frame,
	};
	for (size_t i = stack->entries.count; i--;) {
		const struct stack_entry *entry = &stack->entries.items[i];

		known->path = 1 + idmap_get(&summing->paths, known->path, entry->function);
		if (entry == own)
			known->own_path = known->path;
	}
	known->path = 1 + idmap_get(&summing->paths, pair_of(1, known->path),
				    call_site(summing->profile, own));
	return known;
}

static void add_off_cpu(struct summing *summing, const struct tb7_sample *sample)
{
	const struct profile_thread *threads = summing->profile->threads.items;
	const struct stack_class *known = classify_stack(summing, sample);
	uint64_t queued = MIN(sample->detail, sample->weight);
	/* Time spent only on a run queue was a preemption, unless the thread had a waker. */
	enum reason reason = queued < sample->weight || sample->link ? known->reason :
								       REASON_RUN_QUEUE;
	uint32_t process = threads[sample->thread].process, number;
	/* Two locks in one function are two sites, but preemptions anywhere in it are one. */
	uint32_t path = reason == REASON_RUN_QUEUE ? known->own_path : known->path;
	struct thread_time *time = time_of(summing, sample->thread);
	struct offcpu_site *site;

	time->nr_intervals++;
	time->off[reason] += sample->weight - queued;
	time->off[REASON_RUN_QUEUE] += queued;

	number = idmap_get(&summing->sites, path, pair_of(process, reason));
	if (number == summing->totals->sites.count)
		*array_push(&summing->totals->sites) = (struct offcpu_site){
			.reason = reason, .process = process, .own = known->own,
			.location = known->location, .frame = known->frame,
		};
	site = &summing->totals->sites.items[number];
	site->nr_intervals++;
	site->time += sample->weight;
	site->queued += queued;
	contributors_add(&summing->waiters, &site->thread, number, time->thread, sample->weight);
	contributors_add(&summing->wakers, &site->waker, number, threads[sample->link].first,
			 sample->weight);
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
	*array_push(&summing->totals->edges) = (struct busy_edge){ start, 1 };
	*array_push(&summing->totals->edges) = (struct busy_edge){ end, -1 };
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

	return compare_u64(b->on_cpu + b->off[REASON_LOCK], a->on_cpu + a->off[REASON_LOCK]) ?:
	       compare_u64(a->thread, b->thread);
}

static int compare_sites(const void *left, const void *right)
{
	const struct offcpu_site *a = left, *b = right;

	return compare_u64(b->time, a->time) ?: compare_u64(a->frame, b->frame) ?:
	       compare_u64(a->location, b->location) ?: compare_u64(a->process, b->process) ?:
	       compare_u64(a->reason, b->reason);
}

static int compare_edges(const void *left, const void *right)
{
	const struct busy_edge *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: b->change - a->change;
}

static void finish(struct summing *summing)
{
	struct offcpu_totals *totals = summing->totals;

	array_for_each(lifetime, &summing->profile->lifetimes) {
		if (lifetime->end <= lifetime->start)
			continue;
		time_of(summing, lifetime->thread)->lifetime += lifetime->end - lifetime->start;
		extend_span(totals, lifetime->start, lifetime->end);
	}
	totals->start = MIN(totals->start, totals->end);
	array_for_each(time, &totals->threads) {
		/* A truncated file has no lifetimes for the threads that were still alive. */
		time->lifetime = time->lifetime ?: time->on_cpu + thread_time_off(time);
		totals->all.lifetime += time->lifetime;
		totals->all.on_cpu += time->on_cpu;
		totals->all.nr_intervals += time->nr_intervals;
		for (int reason = 0; reason < NR_REASONS; reason++)
			totals->all.off[reason] += time->off[reason];
	}
	array_sort(totals->threads.items, totals->threads.count, sizeof(struct thread_time),
		   compare_threads);
	array_sort(totals->sites.items, totals->sites.count, sizeof(struct offcpu_site),
		   compare_sites);
	array_sort(totals->edges.items, totals->edges.count, sizeof(struct busy_edge),
		   compare_edges);
}

int offcpu_totals_find(struct offcpu_totals *totals, struct profile *profile, struct error *err)
{
	uint8_t __autofree *cache = xcalloc(profile->functions.count, sizeof(*cache));
	struct summing summing = { .profile = profile, .totals = totals, .reason_cache = cache };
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
