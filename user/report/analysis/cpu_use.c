// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/cpu_use.h"

#include <fnmatch.h>
#include <math.h>
#include <sys/param.h>

#include "profile/filter.h"
#include "profile/mpi_samples.h"
#include "profile/ranks.h"
#include "profile/stack.h"

#define OPENMP_RUNTIMES	"lib@(gomp|omp|iomp5)[-.]*"
/* A thread that runs throughout a slice is all but sure of a sample in it. */
#define PERIODS_IN_SLICE 4
#define MAX_SLICES	(1U << 20)

/* What a slice of time holds, if not the row of the one thread that worked in it. */
#define SLICE_EMPTY	0
#define SLICE_RUNTIME	(UINT32_MAX - 1)
#define SLICE_PARALLEL	UINT32_MAX

struct tally {
	struct profile *profile;
	size_t clock;		/* the index of that event, or SIZE_MAX */
	bool *is_openmp;	/* by object */
	bool *has_run;		/* by thread */
	uint64_t slice_ns;

	ARRAY(uint32_t) slices;
	uint64_t whole, kernel, script, openmp, mpi;
	uint64_t cpu_ns;
};

static size_t find_clock(const struct profile *profile)
{
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct tb7_event *event = &profile->events.items[i];

		if (event->kind == SEP_EVENT_CLOCK && event->period && filter_has_event(profile, i))
			return i;
	}
	return SIZE_MAX;
}

/* The seconds from @start to @end in which the collection ran, and which the filter has. */
static double seconds_chosen(const struct view *view, double start, double end)
{
	const struct filter *filter = view->profile->filter;
	double sum = 0;

	if (!filter || !filter->by_time)
		return end - start - gaps_paused_within(&view->gaps, start, end);
	array_for_each(span, &filter->spans) {
		double from = fmax(start, profile_seconds(view->profile, span->start));
		double to = fmin(end, profile_seconds(view->profile, span->end));

		if (from < to)
			sum += to - from - gaps_paused_within(&view->gaps, from, to);
	}
	return sum;
}

static void add_to_slice(struct tally *tally, const struct tb7_sample *sample, bool in_openmp)
{
	const struct profile *profile = tally->profile;
	uint64_t time = sample->time * profile->run.tick;
	uint64_t index = (time - MIN(time, profile->run.start_time)) / tally->slice_ns;
	uint32_t *slice = &tally->slices.items[MIN(index, tally->slices.count - 1)];
	uint32_t thread = profile->threads.items[sample->thread].first;

	tally->has_run[thread] = true;
	if (in_openmp || !thread)
		*slice = *slice ?: SLICE_RUNTIME;
	else if (*slice == SLICE_EMPTY || *slice == SLICE_RUNTIME)
		*slice = thread;
	else if (*slice != thread)
		*slice = SLICE_PARALLEL;
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct tally *tally = context;
	const struct profile *profile = tally->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &profile->events.items[sample->event];
		uint32_t location = (uint32_t)sample->location;
		uint32_t function = profile->locations.items[location].function;
		bool in_openmp = tally->is_openmp[profile->functions.items[function].object];
		uint64_t amount = sample_amount(profile, sample);

		if (sample->event == tally->clock && !(sample->flags & TB7_SAMPLE_IDLE)) {
			tally->cpu_ns += sample_period(event, sample);
			add_to_slice(tally, sample, in_openmp);
		}
		if (!sample_is_main(profile, sample))
			continue;
		tally->whole += amount;
		tally->kernel += location_in_kernel(profile, location) ? amount : 0;
		tally->script += profile_is_script(profile, function) ? amount : 0;
		tally->openmp += in_openmp ? amount : 0;
	}
}

static void add_mpi_sample(void *context, const struct mpi_sample *sample)
{
	struct tally *tally = context;

	tally->mpi += sample->in_mpi ? sample->amount : 0;
}

static void sum_slices(struct cpu_use *use, const struct tally *tally, const struct view *view)
{
	double length = (double)tally->slice_ns / 1e9, serial = 0, idle = 0;

	for (size_t i = 0; i < tally->slices.count; i++) {
		uint32_t slice = tally->slices.items[i];
		double start = (double)i * length, end = fmin(start + length, view->gaps.duration);

		if (slice == SLICE_EMPTY)
			idle += seconds_chosen(view, start, end);
		else if (slice < SLICE_RUNTIME)
			serial += seconds_chosen(view, start, end);
	}
	use->serial_percent = 100 * serial / use->elapsed;
	use->idle_percent = 100 * idle / use->elapsed;
}

static double percent_of(const struct tally *tally, uint64_t amount)
{
	return tally->whole ? histogram_percent(amount, tally->whole) : NAN;
}

static void prepare(struct tally *tally, const struct view *view)
{
	const struct profile *profile = view->profile;
	uint64_t duration = gap_nanoseconds(view->gaps.duration);
	uint64_t period = tally->clock == SIZE_MAX ? duration :
						     profile->events.items[tally->clock].period;

	tally->slice_ns = MAX(PERIODS_IN_SLICE * MIN(period, NSEC_PER_SEC),
			      duration / MAX_SLICES + 1);
	tally->slices.count = duration / tally->slice_ns + 1;
	tally->slices.items = xcalloc(tally->slices.count, sizeof(*tally->slices.items));
	tally->has_run = xcalloc(profile->threads.count, sizeof(bool));
	tally->is_openmp = xcalloc(profile->objects.count, sizeof(bool));
	for (size_t i = 1; i < profile->objects.count; i++)
		tally->is_openmp[i] =
			!fnmatch(OPENMP_RUNTIMES, profile->objects.items[i].name, FNM_EXTMATCH);
}

int cpu_use_find(struct cpu_use *use, struct view *view, struct error *err)
{
	struct profile *profile = view->profile;
	struct tally tally = { .profile = profile, .clock = find_clock(profile) };
	int failed;

	prepare(&tally, view);
	failed = profile_each_sample(profile, add_samples, &tally, err);
	if (!failed && profile_has_ranks(profile))
		failed = mpi_each_sample(profile, add_mpi_sample, &tally, err);
	*use = (struct cpu_use){
		.elapsed = seconds_chosen(view, 0, view->gaps.duration),
		.cpu_time = NAN, .busy_cpus = NAN, .serial_percent = NAN, .idle_percent = NAN,
		.nr_cpus = filter_count_cpus(profile) * profile_count_hosts(profile),
		.kernel_percent = percent_of(&tally, tally.kernel),
		.script_percent = percent_of(&tally, tally.script),
		.openmp_percent = percent_of(&tally, tally.openmp),
		.mpi_percent = percent_of(&tally, tally.mpi),
	};
	for (size_t i = 1; i < profile->threads.count; i++)
		use->nr_threads += tally.has_run[i];
	if (tally.clock != SIZE_MAX && use->elapsed > 0) {
		use->cpu_time = (double)tally.cpu_ns / 1e9;
		use->busy_cpus = use->cpu_time / use->elapsed;
		sum_slices(use, &tally, view);
	}
	free(tally.slices.items);
	free(tally.has_run);
	free(tally.is_openmp);
	return failed;
}
