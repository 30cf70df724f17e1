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

struct evaluation {
	struct metric_values *metrics;
	struct view *view;
	struct core_events *cores;
	int time_event;			/* the event of cycles, or else of time, or -1 */
	struct idmap idmap;		/* of core and function */
	uint32_t *latest;		/* by CPU, then event: 1 + the number of its last sample */

	ARRAY(struct event_amount) amounts;	/* by that number, then event */
};

static bool has_name(const struct tb7_event *event, const char *name)
{
	const struct generic_event *generic = generic_find(name);

	return !strcasecmp(event->name, name) || (generic && generic == generic_find(event->name));
}

/* An analysis puts its own events before those of its groups. */
static int find_event(const struct profile *profile, const char *name)
{
	for (size_t i = 0; i < profile->events.count; i++)
		if (has_name(&profile->events.items[i], name))
			return (int)i;
	return -1;
}

/* The file does not say which type of core an event is for, so see where it counted. */
int core_events_find(const struct core_events *core, const char *name)
{
	for (size_t i = 0; i < core->profile->events.count; i++)
		if (has_name(&core->profile->events.items[i], name) &&
		    (!core->hybrid || core->present[i]))
			return (int)i;
	return -1;
}

static bool file_has_event(const char *name, const void *context)
{
	const struct core_events *core = context;

	if (generic_find(name) || !strcmp(name, EVENTS_CLOCK))
		return find_event(core->profile, name) >= 0;
	return core_events_find(core, name) >= 0;
}

static bool is_unsampled(const struct profile *profile, const struct tb7_sample *sample)
{
	size_t module = profile->locations.items[sample->location].module;

	return !strcmp(profile->modules.items[module].path, TB7_UNSAMPLED);
}

static void add_amount(struct event_amount *sum, double counted, double scale)
{
	sum->counted += counted;
	sum->scaled += counted * scale;
	sum->samples++;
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
		struct core_events *events = &evaluation->cores[core];
		struct event_amount *own;
		double amount, scale;
		uint32_t *latest;

		if (event_is_timed(event) || sample->flags & TB7_SAMPLE_IDLE)
			continue;
		number = idmap_get(&evaluation->idmap, core, function);
		if (number == rows->count) {
			*array_push(rows) = (struct metric_value){ .function = function };
			memset(array_reserve(&evaluation->amounts, nr_events), 0,
			       nr_events * sizeof(struct event_amount));
			evaluation->amounts.count += nr_events;
		}
		amount = (double)sample_period(event, sample);
		scale = count_scale(counts_on(profile, sample->cpu, sample->event));
		own = &evaluation->amounts.items[number * nr_events + sample->event];
		latest = &evaluation->latest[MIN(sample->cpu, profile->cpus.count) * nr_events +
					     sample->event];
		add_amount(own, amount, scale);
		own->stretches += *latest != number + 1;
		*latest = number + 1;
		add_amount(&events->totals[sample->event], amount, scale);
		if (!is_unsampled(profile, sample))
			events->located[sample->event] += amount;
		events->present[sample->event] = true;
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
	core->running_ns[event] = sum.running_ns < sum.enabled_ns ? sum.running_ns : 0;
	if (!counts_apply(profile))
		return;
	core->totals[event].counted = (double)sum.count;
	core->totals[event].scaled = sum.scaled;
}

/* Turns the formulas into a factor for each event. Returns the roles that have one. */
static uint32_t choose_factors(struct core_events *core)
{
	uint32_t roles = 0, unknown = 0;
	struct term term;

	for (int role = 0; role < NR_ROLES; role++) {
		const struct role_events *chosen = role_choose(role, file_has_event, core);

		for (const char *sum = chosen ? chosen->sum : NULL; term_next(&sum, &term);) {
			int event = core_events_find(core, term.event);

			event = event < 0 ? find_event(core->profile, term.event) : event;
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

static double evaluate(const struct core_events *core, enum role role,
		       const struct event_amount *amounts)
{
	double value = 0;

	if (!(core->known & ROLE_BIT(role)))
		return NAN;
	for (size_t event = 0; event < core->profile->events.count; event++)
		value += core->factors[role][event] * amounts[event].scaled;
	return MAX(value, 0);
}

static uint32_t undersampled_roles(const struct core_events *core)
{
	uint32_t roles = 0;

	for (int role = 0; role < NR_ROLES; role++) {
		uint64_t samples = 0;

		for (size_t event = 0; event < core->profile->events.count; event++)
			samples += core->factors[role][event] ? core->totals[event].samples : 0;
		if (samples < METRIC_FEW_SAMPLES)
			roles |= ROLE_BIT(role);
	}
	return roles & core->known;
}

static void fill_in(struct evaluation *evaluation, struct metric_value *metric, size_t core,
		    const struct event_amount *amounts)
{
	const struct histogram *histogram = evaluation->view->histogram;

	metric->core = histogram->nr_cores ? histogram->cores[core] : "";
	metric->core_index = core;
	metric->amounts = amounts;
	metric->on_core = evaluation->cores[core].on_core;
	for (int role = 0; role < NR_ROLES; role++)
		metric->values[role] = evaluate(&evaluation->cores[core], role, amounts);
	metric->percent = evaluation->time_event < 0 ? 0 : amounts[evaluation->time_event].scaled;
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
		metrics->run.items[i].exact = counts_apply(profile);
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
	metrics->cores = xcalloc(metrics->run.count, sizeof(*metrics->cores));
	evaluation->cores = metrics->cores;
	evaluation->latest = xcalloc(view->profile->cpus.count + 1,
				     view->profile->events.count * sizeof(uint32_t));

	failed = profile_each_sample(view->profile, add_samples, evaluation, err);
	if (!failed)
		evaluate_all(evaluation);
	idmap_free(&evaluation->idmap);
	free(evaluation->latest);
	metrics->amounts = evaluation->amounts.items;
	return failed;
}

void metric_values_free(struct metric_values *metrics)
{
	free(metrics->run.items);
	free(metrics->functions.items);
	free(metrics->cores);
	free(metrics->amounts);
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
