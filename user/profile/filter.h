/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the samples that profile_each_sample() gives. */
#ifndef SEP_PROFILE_FILTER_H
#define SEP_PROFILE_FILTER_H

#include "collect/cpus.h"
#include "profile/profile.h"

/* A member that is NULL or 0 lets everything through. The lists end in NULL. */
struct filter_request {
	const char *const *processes, *const *threads, *const *modules;
	const char *core, *event, *cgroup, *mark;
	const struct cpus *cpus;
	uint64_t from, to;	/* nanoseconds from the start */
};

/* In the nanoseconds of moments. @end is the first that is not in it. */
struct filter_span {
	uint64_t start, end;
};

struct filter {
	bool *threads, *objects, *cpus;		/* by row or number; NULL for all */
	bool by_time;

	ARRAY(struct filter_span) spans;	/* in order, and apart */
	const char *text;			/* optional: the options, as they were typed */
};

/*
 * Gives @profile, from profile_open(), its filter, and trims its lives to that.
 * It fails if @request names what is not there; @origin begins that message.
 */
int filter_set(struct profile *profile, const struct filter_request *request, const char *origin,
	       struct error *err);
void filter_free(struct filter *filter);

/* Passes on those of @samples that are chosen. A wait or a run is trimmed to the spans. */
void filter_samples(const struct profile *profile, const struct tb7_sample *samples, size_t count,
		    profile_samples_fn *visit, void *context);

void filter_trim_lives(struct profile *profile);

static inline bool filter_has_cpu(const struct filter *filter, size_t cpu)
{
	return !filter || !filter->cpus || filter->cpus[cpu];
}

static inline bool filter_has_event(const struct profile *profile, size_t event)
{
	return !profile->event_chosen || event == profile->main_event;
}

/* Whether it chooses within a CPU's work, so that the counters' own counts do not apply. */
static inline bool filter_splits_counts(const struct filter *filter)
{
	return filter && (filter->threads || filter->objects || filter->by_time);
}

#endif
