// SPDX-License-Identifier: GPL-2.0
#include "analysis/measures.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "analysis/counts.h"
#include "base/numbering.h"
#include "events/names.h"
#include "profile/filter.h"
#include "profile/stack.h"

/* What one type of core counted. */
struct core_events {
	const struct profile *profile;
	bool hybrid;
	bool present[TB7_MAX_EVENTS];
	bool starved[TB7_MAX_EVENTS];	/* it wanted a counter and never had one */
	double totals[TB7_MAX_EVENTS];
	uint64_t samples[TB7_MAX_EVENTS];
	uint32_t known;			/* the roles that can be worked out */
	uint32_t scarce;
	int factors[NR_ROLES][TB7_MAX_EVENTS];
};

struct measuring {
	struct measures *measures;
	struct view *view;
	struct core_events cores[TALLY_MAX_CORES];
	int pace;			/* the event of cycles or of time, or -1 */
	struct numbering numbering;	/* of core and function */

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

static bool file_has_events(const struct recipe *recipe, const void *context)
{
	const struct core_events *core = context;
	bool own = false, counted = false;
	struct term term;

	for (int role = 0; role < NR_ROLES; role++) {
		for (const char *formula = recipe->formulas[role]; formula_next(&formula, &term);) {
			int event = find_event(core->profile, term.event);

			if (event < 0)
				return false;
			if (core->profile->events.items[event].kind != SEP_EVENT_RAW)
				continue;
			own = true;
			counted |= core->present[event];
		}
	}
	/* The file does not say which type of core an event is for. */
	return !core->hybrid || !own || counted;
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct measuring *measuring = context;
	const struct profile *profile = measuring->view->profile;
	typeof(measuring->measures->functions) *rows = &measuring->measures->functions;
	size_t nr_events = profile->events.count;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &profile->events.items[sample->event];
		uint32_t function = stack_leaf(profile, (uint32_t)sample->location), number;
		size_t core = counts_core_index(measuring->view, sample->cpu);
		double amount;

		if (event_is_timed(event) || sample->flags & TB7_SAMPLE_IDLE)
			continue;
		number = numbering_get(&measuring->numbering, core, function);
		if (number == rows->count) {
			*array_push(rows) = (struct measure){ .function = function };
			memset(array_reserve(&measuring->amounts, nr_events), 0,
			       nr_events * sizeof(double));
			measuring->amounts.count += nr_events;
		}
		amount = (double)event->period *
			 count_scale(counts_on(profile, sample->cpu, sample->event));
		measuring->amounts.items[number * nr_events + sample->event] += amount;
		measuring->cores[core].totals[sample->event] += amount;
		measuring->cores[core].samples[sample->event]++;
		measuring->cores[core].present[sample->event] = true;
		rows->items[number].samples += (int)sample->event == measuring->pace;
		if (event->flags & SEP_EVENT_MEMORY) {
			access_add(&rows->items[number].accesses, sample);
			access_add(&measuring->measures->run.items[core].accesses, sample);
		}
	}
}

/* The counters' own word is better than samples times period, where it applies. */
static void take_counts(struct measuring *measuring, size_t index, size_t event)
{
	const struct profile *profile = measuring->view->profile;
	struct core_events *core = &measuring->cores[index];
	struct count_sum sum = counts_sum(measuring->view, index, event);

	core->present[event] |= sum.count || sum.enabled_ns;
	core->starved[event] = (sum.enabled_ns && !sum.running_ns) ||
			       !filter_has_event(profile, event) ||
			       (!counts_apply(profile) && !profile->events.items[event].period);
	if (counts_apply(profile))
		core->totals[event] = sum.scaled;
}

/* Turns the formulas into a factor for each event. Returns the roles that have one. */
static uint32_t choose_factors(struct core_events *core)
{
	const struct recipe *chosen[NR_ROLES];
	uint32_t roles = 0, unknown = 0;
	struct term term;

	recipes_choose(chosen, file_has_events, core);
	for (int role = 0; role < NR_ROLES; role++) {
		const char *formula = chosen[role] ? chosen[role]->formulas[role] : NULL;

		while (formula_next(&formula, &term)) {
			int event = find_event(core->profile, term.event);

			roles |= ROLE_BIT(role);
			if (event < 0 || core->starved[event])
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

static uint32_t scarce_roles(const struct core_events *core)
{
	uint32_t roles = 0;

	for (int role = 0; role < NR_ROLES; role++) {
		uint64_t samples = 0;

		for (size_t event = 0; event < core->profile->events.count; event++)
			samples += core->factors[role][event] ? core->samples[event] : 0;
		if (samples < MEASURE_FEW_SAMPLES)
			roles |= ROLE_BIT(role);
	}
	return roles & core->known;
}

static void fill_in(struct measuring *measuring, struct measure *measure, size_t core,
		    const double *amounts)
{
	const struct tally *tally = measuring->view->tally;

	measure->core = tally->nr_cores ? tally->cores[core] : "";
	for (int role = 0; role < NR_ROLES; role++)
		measure->values[role] = evaluate(&measuring->cores[core], role, amounts);
	measure->percent = measuring->pace < 0 ? 0 : amounts[measuring->pace];
}

static void make_percent(struct measure *rows, size_t count)
{
	double whole = 0;

	for (size_t i = 0; i < count; i++)
		whole += rows[i].percent;
	for (size_t i = 0; i < count && whole > 0; i++)
		rows[i].percent *= 100 / whole;
}

static int compare_functions(const void *left, const void *right)
{
	const struct measure *a = left, *b = right;

	return (a->percent < b->percent) - (a->percent > b->percent) ?:
	       compare_u64(a->function, b->function) ?: strcmp(a->core, b->core);
}

static void work_out(struct measuring *measuring)
{
	struct measures *measures = measuring->measures;
	const struct profile *profile = measuring->view->profile;

	for (size_t i = 0; i < measures->run.count; i++) {
		struct core_events *core = &measuring->cores[i];

		core->profile = profile;
		core->hybrid = measuring->view->tally->nr_cores;
		for (size_t event = 0; event < profile->events.count; event++)
			take_counts(measuring, i, event);
		measures->roles |= choose_factors(core);
		core->scarce = scarce_roles(core);
		fill_in(measuring, &measures->run.items[i], i, core->totals);
		measures->run.items[i].scarce = counts_apply(profile) ? 0 : core->scarce;
	}
	for (size_t i = 0; i < measures->functions.count; i++) {
		struct measure *row = &measures->functions.items[i];
		size_t core = measuring->numbering.keys.items[i].first;

		fill_in(measuring, row, core, measuring->amounts.items + i * profile->events.count);
		row->scarce = measuring->cores[core].scarce;
		row->few = row->samples < MEASURE_FEW_SAMPLES;
		measures->run.items[core].samples += row->samples;
	}
	make_percent(measures->run.items, measures->run.count);
	make_percent(measures->functions.items, measures->functions.count);
	array_sort(measures->functions.items, measures->functions.count, sizeof(struct measure),
		   compare_functions);
}

int measures_find(struct measures *measures, struct view *view, struct error *err)
{
	struct measuring *measuring = xcalloc(1, sizeof(*measuring));
	int failed;

	*measures = (struct measures){};
	measuring->measures = measures;
	measuring->view = view;
	measuring->pace = find_event(view->profile, "cycles");
	if (measuring->pace < 0)
		measuring->pace = find_event(view->profile, EVENTS_CLOCK);
	do
		*array_push(&measures->run) = (struct measure){};
	while (measures->run.count < view->tally->nr_cores);

	failed = profile_each_sample(view->profile, add_samples, measuring, err);
	if (failed)
		measures_free(measures);
	else
		work_out(measuring);
	numbering_free(&measuring->numbering);
	free(measuring->amounts.items);
	free(measuring);
	return failed;
}

void measures_free(struct measures *measures)
{
	free(measures->run.items);
	free(measures->functions.items);
}

double measure_ratio(const struct measure *measure, enum role part, enum role whole)
{
	if (measure->few || measure->scarce & ROLE_BIT(whole) || !(measure->values[whole] > 0))
		return NAN;
	return measure->values[part] / measure->values[whole];
}

void table_measure(struct table *table, const char *key, const char *title, double value)
{
	if (isnan(value))
		table_real(table, key, title, value, 0, "");
	else
		table_count(table, key, title, count_round(value));
}

void table_cpi(struct table *table, const struct measure *measure)
{
	table_real(table, "cpi", "CPI", measure_ratio(measure, ROLE_CYCLES, ROLE_INSTRUCTIONS), 2,
		   "");
}

const char *measure_on_core(const struct measure *measure)
{
	static char text[64];

	snprintf(text, sizeof(text), "%s%s", *measure->core ? " on " : "", measure->core);
	return text;
}
