/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the samples that profile_each_sample() gives. */
#ifndef SEP_PROFILE_FILTER_H
#define SEP_PROFILE_FILTER_H

#include "base/cpumask.h"
#include "profile/fields.h"
#include "profile/filter_stacks.h"
#include "profile/stack.h"
#include "profile/wait_reason.h"

/* Of -filter. A sample has one of the names that its field is given, and none of those negated. */
struct filter_condition {
	enum field field;
	bool negated;
	const char *name;
};

/* A member that is NULL or 0 lets everything through. The lists end in NULL. */
struct filter_request {
	const char *const *processes, *const *threads, *const *modules, *const *tasks;
	const char *const *ranks;
	const char *core, *event, *cgroup, *mark;
	const struct cpumask *cpus;
	const struct filter_condition *conditions;
	size_t nr_conditions;
	struct stack_request stacks;
	unsigned int reasons;	/* a bit for each enum reason */
	bool keeps_events;	/* so @reasons does not choose the event of waits */
	uint64_t from, to;	/* nanoseconds from the start */
};

/* A range of CLOCK_MONOTONIC nanoseconds, without @end itself. */
struct filter_span {
	uint64_t start, end;
};

struct filter {
	bool *threads, *objects, *cpus;		/* by row or number; NULL for all */
	bool *functions, *locations;		/* likewise */
	bool *named_tasks, *tasks;		/* likewise; the latter with the rows inside them */
	struct stack_filter *stacks;		/* or NULL */
	unsigned int reasons;			/* 0 for all */
	struct wait_classifier *classifier;	/* if only waits for those are to pass */
	bool by_time;

	ARRAY(struct filter_span) spans;	/* ascending, and not touching */
	const char *text;			/* optional: the options, as they were typed */
};

/*
 * Gives @profile, from profile_open(), its filter, and trims its threads' lifetimes to that. It
 * fails if @request names something that is not in the file; that message begins with @origin.
 */
int filter_set(struct profile *profile, const struct filter_request *request, const char *origin,
	       struct error *err);
void filter_free(struct filter *filter);

/* Passes on the chosen @samples. An on-CPU or off-CPU interval is trimmed to the spans. */
void filter_samples(const struct profile *profile, const struct tb7_sample *samples, size_t count,
		    profile_samples_fn *visit, void *context);

void filter_trim_lifetimes(struct profile *profile);

static inline bool filter_has_cpu(const struct filter *filter, size_t cpu)
{
	return !filter || !filter->cpus || filter->cpus[cpu];
}

static inline bool filter_has_reason(const struct filter *filter, enum reason reason)
{
	return !filter || !filter->reasons || filter->reasons & 1U << reason;
}

/* The sampled CPUs of one host that the filter has. */
static inline size_t filter_count_cpus(const struct profile *profile)
{
	size_t count = 0;

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		count += profile->cpus.items[cpu].sampled && filter_has_cpu(profile->filter, cpu);
	return count;
}

static inline bool filter_has_event(const struct profile *profile, size_t event)
{
	return !profile->event_chosen || event == profile->main_event;
}

static inline bool filter_chooses_code(const struct filter *filter)
{
	return filter->objects || filter->functions || filter->locations || filter->stacks;
}

/* Whether it goes by stacks, which other events have and @event lacks, so they do not compare. */
static inline bool filter_misses_callers(const struct profile *profile, size_t event)
{
	const struct tb7_event *row = &profile->events.items[event];

	return profile->filter && profile->filter->stacks && profile_took_stacks(profile) &&
	       row->period && !event_is_timed(row) && event_omits_stacks(row);
}

/* Whether it filters by task, code or time, which the per-CPU counter readings cannot follow. */
static inline bool filter_splits_counts(const struct filter *filter)
{
	return filter && (filter->threads || filter->tasks || filter_chooses_code(filter) ||
			  filter->by_time || filter->reasons);
}

#endif
