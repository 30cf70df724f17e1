// SPDX-License-Identifier: GPL-2.0
#include "report/diff_costs.h"

#include <math.h>

#include "base/text.h"
#include "events/names.h"
#include "events/software.h"
#include "profile/calltree.h"
#include "profile/filter.h"
#include "profile/functions.h"
#include "profile/stack.h"
#include "report/diff_match.h"

#define NO_KEY		UINT32_MAX
#define LEVELS		(SEP_EVENT_USER | SEP_EVENT_KERNEL)
/* Runs whose lengths are within this ratio have the same length. */
#define SAME_LENGTH	1.02

struct measuring {
	struct diff *diff;
	struct view *view;
	const struct comparison *comparison;
	struct pairing pairing;
	double *units;		/* by run: the cost that one sample stands for */
};

static const struct tb7_event *event_of(const struct view *run)
{
	return &run->profile->events.items[run->profile->main_event];
}

static int check_run(const struct view *view, const struct view *run, struct error *err)
{
	const struct view *first = view->comparison->runs;

	if (run->histogram->timed)
		return error_set(err, STATUS_USAGE,
				 "diff compares samples, and %s is measured in time. Name another with -event.",
				 quoted(profile_event_name(run->profile)));
	if (!run->histogram->whole)
		return error_set(err, STATUS_FAILED,
				 "%s has no samples to compare%s. 'sep -report summary' says why.",
				 quoted(run->path), run->profile->filter ? " with these filters" : "");
	if (view->by_total && !run->histogram->with_callers != !first->histogram->with_callers)
		return error_set(err, STATUS_FAILED,
				 "only one of %s and %s has stacks, so their callees cannot be compared. Collect both with -g, or leave '-sort total' out.",
				 quoted(first->path), quoted(run->path));
	return 0;
}

/* Ignores modifiers and aliases. */
static bool are_one_event(const struct tb7_event *one, const struct tb7_event *other)
{
	char __autofree *a = xstrndup(one->name, event_name_length(one));
	char __autofree *b = xstrndup(other->name, event_name_length(other));

	return (one->kind == SEP_EVENT_CLOCK && other->kind == SEP_EVENT_CLOCK) ||
	       !strcasecmp(a, b) || (generic_find(a) && generic_find(a) == generic_find(b)) ||
	       (software_find(a) && software_find(a) == software_find(b));
}

static double length_of(const struct view *run)
{
	return run->gaps.duration - run->gaps.paused;
}

/* Whether its length was the user's choice, and so says nothing about the program. */
static bool was_timed(const struct view *run)
{
	const struct profile *profile = run->profile;

	return profile->has_end && !strcmp(profile->end.cause, "duration") && length_of(run) > 0 &&
	       !(profile->filter && profile->filter->by_time);
}

static enum diff_basis choose_basis(struct view *view)
{
	const struct comparison *comparison = view->comparison;
	const struct tb7_event *first = event_of(view);
	double shortest = INFINITY, longest = 0;
	bool all_timed = true, same_levels = true;

	for (size_t i = 0; i < comparison->nr_runs; i++) {
		const struct view *run = &comparison->runs[i];

		if (!are_one_event(first, event_of(run))) {
			view_warn(view, "different_events",
				  "this compares shares of %s with shares of %s. If the files have an event in common, name it with -event.",
				  first->name, event_of(run)->name);
			return BASIS_SHARE;
		}
		same_levels &= !((first->flags ^ event_of(run)->flags) & LEVELS);
		all_timed &= was_timed(run);
		shortest = fmin(shortest, length_of(run));
		longest = fmax(longest, length_of(run));
	}
	if (!same_levels)
		view_warn(view, "different_levels",
			  "some of the runs leave out the kernel, or user code, and others do not. Collect them with the same rights and modifiers.");
	return all_timed && longest > SAME_LENGTH * shortest ? BASIS_SECOND : BASIS_RUN;
}

/* The count of the event that one sample stands for, allowing for multiplexing and for losses. */
static double count_per_sample(const struct view *run)
{
	const struct profile *profile = run->profile;
	double lost = (double)run->histogram->totals.lost_samples;

	return fmax((double)event_of(run)->period, 1) /
	       (counts_running_share(profile, profile->main_event, NULL) ?: 1) *
	       (1 + lost / (double)profile->nr_scanned);
}

/* The amount of a weighted event is taken as so many samples of its mean period. */
static uint64_t in_samples(const struct view *run, uint64_t amount)
{
	if (!amount || !event_is_weighted(event_of(run)))
		return amount;
	return count_round((double)amount / fmax((double)event_of(run)->period, 1)) ?: 1;
}

static uint64_t whole_of(const struct view *run)
{
	return in_samples(run, run->histogram->whole);
}

static double unit_of(const struct view *run, enum diff_basis basis)
{
	if (basis == BASIS_SHARE)
		return 1 / (double)whole_of(run);
	return count_per_sample(run) / (basis == BASIS_SECOND ? length_of(run) : 1);
}

/*
 * The relative variance of a run's total. Samples come at a period, so their number is usually far
 * closer to the truth than Poisson's law says. The counter shows whether it was.
 */
static double sampling_variance(const struct view *run)
{
	const struct profile *profile = run->profile;
	double samples = (double)whole_of(run), error;

	if (counts_estimated(profile))
		return 1 / samples;
	error = (double)counts_total(profile, profile->main_event, NULL, 0) /
		count_per_sample(run) - samples;
	return fmin(error * error + 1, samples) / (samples * samples);
}

static int compare_starts(const void *left, const void *right, void *context)
{
	const struct view *runs = context;
	size_t a = *(const size_t *)left, b = *(const size_t *)right;

	return compare_u64(runs[a].profile->run.wall_time, runs[b].profile->run.wall_time) ?:
	       compare_u64(a, b);
}

static bool sides_alternate(const struct comparison *comparison, double fewest_runs)
{
	size_t __autofree *order = xcalloc(comparison->nr_runs, sizeof(*order));
	double turns = 0;

	for (size_t i = 0; i < comparison->nr_runs; i++)
		order[i] = i;
	qsort_r(order, comparison->nr_runs, sizeof(*order), compare_starts, comparison->runs);
	for (size_t i = 1; i < comparison->nr_runs; i++)
		turns += side_of(comparison, order[i]) != side_of(comparison, order[i - 1]);
	return turns >= fmax(fewest_runs, 2);
}

static void measure_total(struct measuring *measuring)
{
	const struct comparison *comparison = measuring->comparison;
	struct diff *diff = measuring->diff;
	struct experiment *experiment = &diff->experiment;
	double sampling = 0;

	for (size_t i = 0; i < comparison->nr_runs; i++) {
		measuring->units[i] = unit_of(&comparison->runs[i], diff->basis);
		experiment->nr_runs[side_of(comparison, i)]++;
		experiment->exposure[side_of(comparison, i)] += 1 / measuring->units[i];
		experiment->largest_unit = fmax(experiment->largest_unit, measuring->units[i]);
		sampling += sampling_variance(&comparison->runs[i]) / (double)comparison->nr_runs;
	}
	experiment->alternates = sides_alternate(comparison, fmin(experiment->nr_runs[BEFORE],
								  experiment->nr_runs[AFTER]));
	for (size_t i = 0; i < comparison->nr_runs; i++)
		cost_add(&diff->total.costs[side_of(comparison, i)], experiment,
			 side_of(comparison, i), whole_of(&comparison->runs[i]),
			 measuring->units[i]);
	diff->total.chance = noise_chance_of_total(experiment, diff->total.costs, sampling);
	diff->total.significant = diff->total.chance < FALSE_ALARMS;
	diff->noise = noise_ratio_of_total(experiment, diff->total.costs, sampling, FALSE_ALARMS);
}

/* By function, to be freed; NULL on failure. */
static uint64_t *samples_of(const struct view *run, bool with_callees, struct error *err)
{
	struct call_nodes __autofree tree = {};
	uint64_t *samples;

	if (with_callees)
		return call_nodes_build(&tree, run->profile, err) ?
		       NULL : call_nodes_function_totals(&tree, run->profile);
	samples = xcalloc(run->profile->functions.count, sizeof(*samples));
	array_for_each(row, &run->histogram->rows)
		samples[row->key] = row->samples[run->profile->main_event];
	return samples;
}

/* The index of the change that @function has in the profile of @run. */
static uint32_t add_change(struct measuring *measuring, size_t run, uint32_t function)
{
	struct profile *profile = measuring->comparison->runs[run].profile;
	struct diff *diff = measuring->diff;
	const char *label;
	uint32_t key = pairing_key(&measuring->pairing, run, function, &label);

	if (key == diff->changes.count)
		*array_push(&diff->changes) = (struct change){};
	diff->changes.items[key].module = profile_function_module(profile, function);
	diff->changes.items[key].function = label;
	diff->changes.items[key].is_script = profile_is_script(profile, function);
	return key;
}

/* Returns the samples of the run by change, to be freed. Several functions can share a change. */
static uint64_t *samples_by_change(struct measuring *measuring, size_t run, bool with_callees,
				   struct error *err)
{
	const struct view *view = &measuring->comparison->runs[run];
	uint64_t __autofree *samples = samples_of(view, with_callees, err);
	uint64_t *sums;

	if (!samples)
		return NULL;
	sums = xcalloc(measuring->diff->changes.count + view->profile->functions.count,
		       sizeof(*sums));
	for (uint32_t function = 0; function < view->profile->cut_function; function++)
		if (samples[function])
			sums[add_change(measuring, run, function)] +=
				in_samples(view, samples[function]);
	return sums;
}

static int measure_functions(struct measuring *measuring, struct error *err)
{
	struct diff *diff = measuring->diff;

	for (size_t run = 0; run < measuring->comparison->nr_runs; run++) {
		enum side side = side_of(measuring->comparison, run);
		uint64_t __autofree *samples =
			samples_by_change(measuring, run, measuring->view->by_total, err);

		if (!samples)
			return -1;
		for (size_t i = 0; i < diff->changes.count; i++)
			if (samples[i])
				cost_add(&diff->changes.items[i].costs[side], &diff->experiment,
					 side, samples[i], measuring->units[run]);
	}
	return 0;
}

static const char *short_name(struct measuring *measuring, uint32_t key)
{
	return view_short_name(measuring->view, measuring->diff->changes.items[key].function);
}

static bool fits_any(struct profile *profile, const char *word)
{
	bool __autofree *found = xcalloc(profile->functions.count, sizeof(*found));

	return find_functions(profile, word, found);
}

/*
 * The view's function may be missing from some runs, but must be the same one in the others, unless
 * one has that very name.
 */
static int find_named(struct measuring *measuring, uint32_t *found, struct error *err)
{
	const struct comparison *comparison = measuring->comparison;
	const char *word = measuring->view->function;
	struct diff *diff = measuring->diff;
	struct error ambiguity = {};
	uint32_t rival = NO_KEY;

	*found = NO_KEY;
	for (size_t run = 0; run < comparison->nr_runs; run++) {
		uint64_t __autofree *samples =
			samples_of(&comparison->runs[run], diff->named_with_callees, err);
		uint32_t function, key;

		if (!samples)
			return -1;
		if (find_function(comparison->runs[run].profile, word, samples, &function, err)) {
			if (fits_any(comparison->runs[run].profile, word))
				ambiguity = *err;
			continue;
		}
		key = add_change(measuring, run, function);
		if (*found != NO_KEY && *found != key)
			rival = *found;
		*found = key;
		if (!strcmp(diff->changes.items[key].function, word))
			return 0;
	}
	if (ambiguity.status) {
		*err = ambiguity;
		return -1;
	}
	if (rival != NO_KEY)
		return error_set(err, STATUS_FAILED,
				 "%s means %s in one run and %s in another. Name one of them.",
				 quoted(word), quoted(short_name(measuring, rival)),
				 quoted(short_name(measuring, *found)));
	return *found == NO_KEY ? -1 : 0;
}

static int measure_named(struct measuring *measuring, struct error *err)
{
	const struct comparison *comparison = measuring->comparison;
	struct diff *diff = measuring->diff;
	struct change *named = &diff->named;
	uint32_t key;

	diff->named_with_callees = measuring->view->by_total || !comparison->sort_chosen;
	for (size_t run = 0; run < comparison->nr_runs && !measuring->view->by_total; run++)
		diff->named_with_callees &= !!comparison->runs[run].histogram->with_callers;
	if (find_named(measuring, &key, err))
		return -1;
	*named = diff->changes.items[key];
	memset(named->costs, 0, sizeof(named->costs));
	for (size_t run = 0; run < comparison->nr_runs; run++) {
		enum side side = side_of(comparison, run);
		uint64_t __autofree *samples =
			samples_by_change(measuring, run, diff->named_with_callees, err);

		if (!samples)
			return -1;
		cost_add(&named->costs[side], &diff->experiment, side, samples[key],
			 measuring->units[run]);
	}
	if (!named->costs[BEFORE].samples && !named->costs[AFTER].samples)
		return error_set(err, STATUS_FAILED,
				 "%s has no samples of its own to compare. With stacks (-g) and without '-sort self', its callees count too.",
				 quoted(named->function));
	named->chance = noise_chance(&diff->experiment, named->costs);
	named->significant = named->chance < FALSE_ALARMS;
	return 0;
}

static double samples_in(const struct change *change)
{
	return (double)change->costs[BEFORE].samples + (double)change->costs[AFTER].samples;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double first = fabs(change_size(a)), second = fabs(change_size(b));

	return b->significant - a->significant ?: (first < second) - (first > second) ?:
	       strcmp(a->function, b->function) ?: strcmp(a->module, b->module);
}

/* Each function is a test, so they share the false alarms: Bonferroni's rule, weighted. */
static void judge_functions(struct diff *diff)
{
	double all = 0;
	size_t kept = 0;

	array_for_each(change, &diff->changes) {
		all += samples_in(change);
		if (samples_in(change) > 0)
			diff->changes.items[kept++] = *change;
	}
	diff->changes.count = kept;
	array_for_each(change, &diff->changes) {
		change->chance = noise_chance(&diff->experiment, change->costs);
		change->significant = change->chance < FALSE_ALARMS * samples_in(change) / all;
		diff->nr_significant += change->significant;
	}
	array_sort(diff->changes.items, diff->changes.count, sizeof(struct change),
		   compare_changes);
}

int diff_measure(struct diff *diff, struct view *view, struct error *err)
{
	const struct comparison *comparison = view->comparison;
	double __autofree *units = xcalloc(comparison->nr_runs, sizeof(*units));
	struct measuring measuring = { diff, view, comparison, .units = units };
	int failed;

	*diff = (struct diff){};
	for (size_t run = 0; run < comparison->nr_runs; run++)
		if (check_run(view, &comparison->runs[run], err))
			return -1;
	diff->basis = choose_basis(view);
	diff->is_time = diff->basis != BASIS_SHARE && event_of(view)->kind == SEP_EVENT_CLOCK;
	measure_total(&measuring);
	pairing_init(&measuring.pairing, comparison);
	failed = measure_functions(&measuring, err) ?:
		 view->function ? measure_named(&measuring, err) : 0;
	pairing_free(&measuring.pairing);
	if (!failed)
		judge_functions(diff);
	return failed;
}
