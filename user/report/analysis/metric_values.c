// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/metric_values.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "base/idmap.h"
#include "events/names.h"
#include "profile/counts.h"
#include "profile/filter.h"
#include "profile/stack.h"

/* What one type of core counted. */
struct core_events {
	const struct profile *profile;
	bool hybrid;
	const char *on_core;
	bool present[TB7_MAX_EVENTS];
	bool unscheduled[TB7_MAX_EVENTS];	/* multiplexed, and never given a counter */
	double totals[TB7_MAX_EVENTS];
	uint64_t samples[TB7_MAX_EVENTS];
	uint32_t known;			/* the roles that can be worked out */
	uint32_t undersampled;
	int factors[NR_ROLES][TB7_MAX_EVENTS];
};

struct evaluation {
	struct metric_values *metrics;
	struct view *view;
	struct core_events cores[HISTOGRAM_MAX_CORES];
	int time_event;			/* the event of cycles, or else of time, or -1 */
	struct idmap idmap;		/* of core and function */

	ARRAY(double) amounts;		/* by that number, then event */
};

static int find_event(const struct profile *profile, const char *name)
{
	const struct generic_event *generic = generic_find(name);

	for (size_t i = 0; i < profile->events.count; i++)
		if (!strcasecmp(profile->events.items[i].name, name) ||
		    (generic && generic == generic_find(profile->events.items[i].name)))
			return (int)i;
	return -1;
}

static bool file_has_events(const struct metric *metric, const void *context)
{
	const struct core_events *core = context;
	bool own = false, counted = false;
	struct term term;

	for (int role = 0; role < NR_ROLES; role++) {
		for (const char *formula = metric->formulas[role]; formula_next(&formula, &term);) {
			int event = find_event(core->profile, term.event);

			if (event < 0)
				return false;
			if (core->profile->events.items[event].kind != SEP_EVENT_RAW)
				continue;
			own = true;
			counted |= core->present[event];
		}
	}
	/* The file does not say which type of core a raw event is for, so see where it counted. */
	return !core->hybrid || !own || counted;
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct evaluation *evaluation = context;
	const struct profile *profile = evaluation->view->profile;
	typeof(evaluation->metrics->functions) *rows = &evaluation->metrics->functions;
	size_t nr_events = profile->events.count;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &profile->events.items[sample->event];
		uint32_t function = stack_leaf(profile, (uint32_t)sample->location), number;
		size_t core = histogram_core_of(evaluation->view->histogram, sample->cpu);
		double amount;

		if (event_is_timed(event) || sample->flags & TB7_SAMPLE_IDLE)
			continue;
		number = idmap_get(&evaluation->idmap, core, function);
		if (number == rows->count) {
			*array_push(rows) = (struct metric_value){ .function = function };
			memset(array_reserve(&evaluation->amounts, nr_events), 0,
			       nr_events * sizeof(double));
			evaluation->amounts.count += nr_events;
		}
		amount = (double)sample_period(event, sample) *
			 count_scale(counts_on(profile, sample->cpu, sample->event));
		evaluation->amounts.items[number * nr_events + sample->event] += amount;
		evaluation->cores[core].totals[sample->event] += amount;
		evaluation->cores[core].samples[sample->event]++;
		evaluation->cores[core].present[sample->event] = true;
		rows->items[number].samples += (int)sample->event == evaluation->time_event;
		if (event->flags & SEP_EVENT_MEMORY) {
			access_add(&rows->items[number].accesses, sample);
			access_add(&evaluation->metrics->run.items[core].accesses, sample);
		}
	}
}

/* Prefers the counters' readings, where they apply, to samples times period. */
static void take_counts(struct evaluation *evaluation, size_t index, size_t event)
{
	const struct profile *profile = evaluation->view->profile;
	struct core_events *core = &evaluation->cores[index];
	struct count_sum sum = histogram_core_counts(evaluation->view->histogram, profile, index,
						     event);

	core->present[event] |= sum.count || sum.enabled_ns;
	core->unscheduled[event] = (sum.enabled_ns && !sum.running_ns) ||
				   !filter_has_event(profile, event) ||
				   filter_misses_callers(profile, event) ||
				   (!counts_apply(profile) && !profile->events.items[event].period);
	if (counts_apply(profile))
		core->totals[event] = sum.scaled;
}

/* Turns the formulas into a factor for each event. Returns the roles that have one. */
static uint32_t choose_factors(struct core_events *core)
{
	const struct metric *chosen[NR_ROLES];
	uint32_t roles = 0, unknown = 0;
	struct term term;

	metrics_choose(chosen, file_has_events, core);
	for (int role = 0; role < NR_ROLES; role++) {
		const char *formula = chosen[role] ? chosen[role]->formulas[role] : NULL;

		while (formula_next(&formula, &term)) {
			int event = find_event(core->profile, term.event);

			roles |= ROLE_BIT(role);
			if (event < 0 || core->unscheduled[event])
				unknown |= ROLE_BIT(role);
			else
				core->factors[role][event] += term.factor;
		}
	}
	core->known = roles & ~unknown;
	return roles;
}

static double evaluate(const struct core_events *core, enum role role, const double *amounts)
{
	double value = 0;

	if (!(core->known & ROLE_BIT(role)))
		return NAN;
	for (size_t event = 0; event < core->profile->events.count; event++)
		value += core->factors[role][event] * amounts[event];
	return MAX(value, 0);
}

static uint32_t undersampled_roles(const struct core_events *core)
{
	uint32_t roles = 0;

	for (int role = 0; role < NR_ROLES; role++) {
		uint64_t samples = 0;

		for (size_t event = 0; event < core->profile->events.count; event++)
			samples += core->factors[role][event] ? core->samples[event] : 0;
		if (samples < METRIC_FEW_SAMPLES)
			roles |= ROLE_BIT(role);
	}
	return roles & core->known;
}

static void fill_in(struct evaluation *evaluation, struct metric_value *metric, size_t core,
		    const double *amounts)
{
	const struct histogram *histogram = evaluation->view->histogram;

	metric->core = histogram->nr_cores ? histogram->cores[core] : "";
	metric->on_core = evaluation->cores[core].on_core;
	for (int role = 0; role < NR_ROLES; role++)
		metric->values[role] = evaluate(&evaluation->cores[core], role, amounts);
	metric->percent = evaluation->time_event < 0 ? 0 : amounts[evaluation->time_event];
}

static void make_percent(struct metric_value *rows, size_t count)
{
	double whole = 0;

	for (size_t i = 0; i < count; i++)
		whole += rows[i].percent;
	for (size_t i = 0; i < count && whole > 0; i++)
		rows[i].percent *= 100 / whole;
}

static int compare_functions(const void *left, const void *right)
{
	const struct metric_value *a = left, *b = right;

	return (a->percent < b->percent) - (a->percent > b->percent) ?:
	       compare_u64(a->function, b->function) ?: strcmp(a->core, b->core);
}

static void evaluate_all(struct evaluation *evaluation)
{
	struct metric_values *metrics = evaluation->metrics;
	const struct histogram *histogram = evaluation->view->histogram;
	struct profile *profile = evaluation->view->profile;

	for (size_t i = 0; i < metrics->run.count; i++) {
		struct core_events *core = &evaluation->cores[i];

		core->profile = profile;
		core->hybrid = histogram->nr_cores;
		core->on_core = !core->hybrid ? "" :
				profile_adopt(profile, xasprintf(" on %.59s", histogram->cores[i]));
		for (size_t event = 0; event < profile->events.count; event++)
			take_counts(evaluation, i, event);
		metrics->roles |= choose_factors(core);
		core->undersampled = undersampled_roles(core);
		fill_in(evaluation, &metrics->run.items[i], i, core->totals);
		metrics->run.items[i].undersampled = counts_apply(profile) ? 0 : core->undersampled;
	}
	for (size_t i = 0; i < metrics->functions.count; i++) {
		struct metric_value *row = &metrics->functions.items[i];
		size_t core = evaluation->idmap.keys.items[i].first;

		fill_in(evaluation, row, core,
			evaluation->amounts.items + i * profile->events.count);
		row->undersampled = evaluation->cores[core].undersampled;
		row->few = row->samples < METRIC_FEW_SAMPLES;
		metrics->run.items[core].samples += row->samples;
	}
	make_percent(metrics->run.items, metrics->run.count);
	make_percent(metrics->functions.items, metrics->functions.count);
	array_sort(metrics->functions.items, metrics->functions.count,
		   sizeof(struct metric_value), compare_functions);
}

int metric_values_find(struct metric_values *metrics, struct view *view, struct error *err)
{
	struct evaluation __autofree *evaluation = xcalloc(1, sizeof(*evaluation));
	int failed;

	*metrics = (struct metric_values){};
	evaluation->metrics = metrics;
	evaluation->view = view;
	evaluation->time_event = find_event(view->profile, "cycles");
	if (evaluation->time_event < 0)
		evaluation->time_event = find_event(view->profile, EVENTS_CLOCK);
	do
		*array_push(&metrics->run) = (struct metric_value){};
	while (metrics->run.count < view->histogram->nr_cores);

	failed = profile_each_sample(view->profile, add_samples, evaluation, err);
	if (!failed)
		evaluate_all(evaluation);
	idmap_free(&evaluation->idmap);
	free(evaluation->amounts.items);
	return failed;
}

void metric_values_free(struct metric_values *metrics)
{
	free(metrics->run.items);
	free(metrics->functions.items);
}

double metric_ratio(const struct metric_value *metric, enum role part, enum role whole)
{
	if (metric->few || metric->undersampled & ROLE_BIT(whole) || !(metric->values[whole] > 0))
		return NAN;
	return metric->values[part] / metric->values[whole];
}

void table_metric(struct table *table, const char *key, const char *title, double value)
{
	if (isnan(value))
		table_real(table, key, title, value, 0, "");
	else
		table_count(table, key, title, count_round(value));
}

void table_cpi(struct table *table, const struct metric_value *metric)
{
	table_real(table, "cpi", "CPI", metric_ratio(metric, ROLE_CYCLES, ROLE_INSTRUCTIONS), 2,
		   "");
}
