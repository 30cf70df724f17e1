// SPDX-License-Identifier: GPL-2.0
#include "analysis/stretches.h"

#include <sys/param.h>

/* What is worked out once for each distinct location and frame. */
struct known_stack {
	enum reason reason;
	uint32_t path;		/* the same for the same functions and call in @own */
	uint32_t own_path;	/* the same for the same functions from @own outwards */
	struct stack_entry own;
};

struct summing {
	struct profile *profile;
	struct stretches *stretches;
	struct reasons reasons;
	struct stack stack;
	struct numbering threads, stacks, paths, sites;
	struct leaders waiters, wakers;

	ARRAY(struct known_stack) known;
};

bool stretches_exist(const struct profile *profile)
{
	for (size_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].kind == SEP_EVENT_SWITCH)
			return true;
	return false;
}

/* Without the moment of a wake-up, nothing tells where blocking ends and queueing begins. */
static bool has_wakes(const struct profile *profile)
{
	for (size_t i = 0; i < profile->notices.count; i++) {
		const char *code = profile->notices.items[i].code;

		if (!strcmp(code, "no_wakers") || !strcmp(code, "lost_wakes"))
			return false;
	}
	return true;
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
	uint32_t number = numbering_get(&summing->threads, first, 0);

	if (number == summing->stretches->threads.count)
		*array_push(&summing->stretches->threads) = (struct thread_time){ .thread = first };
	return &summing->stretches->threads.items[number];
}

static const struct known_stack *know_stack(struct summing *summing,
					    const struct tb7_sample *sample)
{
	uint32_t number = numbering_get(&summing->stacks, sample->location, sample->frame);
	const struct stack *stack = &summing->stack;
	const struct stack_entry *own;
	struct known_stack *known;

	if (number < summing->known.count)
		return &summing->known.items[number];
	stack_expand(&summing->stack, summing->profile, (uint32_t)sample->location,
		     (uint32_t)sample->frame);
	own = stack_own_entry(summing->profile, stack);
	known = array_push(&summing->known);
	*known = (struct known_stack){
		.reason = reason_of_stack(&summing->reasons, summing->profile, stack),
		.own = *own,
	};
	for (size_t i = stack->entries.count; i--;) {
		const struct stack_entry *entry = &stack->entries.items[i];

		known->path = 1 + numbering_get(&summing->paths, known->path, entry->function);
		if (entry == own)
			known->own_path = known->path;
	}
	known->path = 1 + numbering_get(&summing->paths, pair_of(1, known->path),
					summing->profile->locations.items[own->location].offset);
	return known;
}

static void add_wait(struct summing *summing, const struct tb7_sample *sample)
{
	const struct profile_thread *threads = summing->profile->threads.items;
	const struct known_stack *known = know_stack(summing, sample);
	uint64_t queued = MIN(sample->detail, sample->weight);
	/* A thread that was woken at once still blocked, if it has a waker. */
	enum reason reason = queued < sample->weight || sample->link ? known->reason :
								       REASON_RUN_QUEUE;
	uint32_t process = threads[sample->thread].process, number;
	/* Two locks in one function are two sites, but it can be preempted anywhere. */
	uint32_t place = reason == REASON_RUN_QUEUE ? known->own_path : known->path;
	struct thread_time *time = time_of(summing, sample->thread);
	struct wait_site *site;

	time->waits++;
	time->off[reason] += sample->weight - queued;
	time->off[REASON_RUN_QUEUE] += queued;

	number = numbering_get(&summing->sites, place, pair_of(process, reason));
	if (number == summing->stretches->sites.count)
		*array_push(&summing->stretches->sites) = (struct wait_site){
			.reason = reason, .process = process, .own = known->own,
			.location = (uint32_t)sample->location, .frame = (uint32_t)sample->frame,
		};
	site = &summing->stretches->sites.items[number];
	site->waits++;
	site->time += sample->weight;
	site->queued += queued;
	leaders_add(&summing->waiters, &site->thread, number, time->thread, sample->weight);
	leaders_add(&summing->wakers, &site->waker, number, threads[sample->link].first,
		    sample->weight);
}

static void widen(struct stretches *stretches, uint64_t start, uint64_t end)
{
	stretches->start = MIN(stretches->start, start);
	stretches->end = MAX(stretches->end, end);
}

static void add_run(struct summing *summing, const struct tb7_sample *sample)
{
	uint64_t end = sample->time * summing->profile->run.tick;
	uint64_t start = end - MIN(end, sample->weight);

	time_of(summing, sample->thread)->running += sample->weight;
	*array_push(&summing->stretches->edges) = (struct busy_edge){ start, 1 };
	*array_push(&summing->stretches->edges) = (struct busy_edge){ end, -1 };
	widen(summing->stretches, start, end);
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct summing *summing = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint64_t kind = summing->profile->events.items[sample->event].kind;

		if (sample->flags & TB7_SAMPLE_IDLE)
			continue;
		if (kind == SEP_EVENT_SWITCH)
			add_wait(summing, sample);
		else if (kind == TB7_EVENT_RUNNING)
			add_run(summing, sample);
	}
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_time *a = left, *b = right;

	return compare_u64(b->running + b->off[REASON_LOCK], a->running + a->off[REASON_LOCK]) ?:
	       compare_u64(a->thread, b->thread);
}

static int compare_sites(const void *left, const void *right)
{
	const struct wait_site *a = left, *b = right;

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
	struct stretches *stretches = summing->stretches;

	for (size_t i = 0; i < summing->profile->lives.count; i++) {
		const struct tb7_life *life = &summing->profile->lives.items[i];

		if (life->end <= life->start)
			continue;
		time_of(summing, life->thread)->life += life->end - life->start;
		widen(stretches, life->start, life->end);
	}
	stretches->start = MIN(stretches->start, stretches->end);
	for (size_t i = 0; i < stretches->threads.count; i++) {
		struct thread_time *time = &stretches->threads.items[i];

		/* A file that was cut has no lives for the threads that were alive. */
		time->life = time->life ?: time->running + thread_time_off(time);
		stretches->all.life += time->life;
		stretches->all.running += time->running;
		stretches->all.waits += time->waits;
		for (int reason = 0; reason < NR_REASONS; reason++)
			stretches->all.off[reason] += time->off[reason];
	}
	array_sort(stretches->threads.items, stretches->threads.count, sizeof(struct thread_time),
		   compare_threads);
	array_sort(stretches->sites.items, stretches->sites.count, sizeof(struct wait_site),
		   compare_sites);
	array_sort(stretches->edges.items, stretches->edges.count, sizeof(struct busy_edge),
		   compare_edges);
}

int stretches_find(struct stretches *stretches, struct profile *profile, struct error *err)
{
	struct summing summing = { .profile = profile, .stretches = stretches };
	int failed;

	*stretches = (struct stretches){ .start = UINT64_MAX, .queue_known = has_wakes(profile) };
	failed = profile_each_sample(profile, add_samples, &summing, err);
	if (failed)
		stretches_free(stretches);
	else
		finish(&summing);
	free(summing.reasons.verdicts);
	free(summing.stack.entries.items);
	free(summing.known.items);
	numbering_free(&summing.threads);
	numbering_free(&summing.stacks);
	numbering_free(&summing.paths);
	numbering_free(&summing.sites);
	leaders_free(&summing.waiters);
	leaders_free(&summing.wakers);
	return failed;
}

void stretches_free(struct stretches *stretches)
{
	free(stretches->threads.items);
	free(stretches->sites.items);
	free(stretches->edges.items);
}
