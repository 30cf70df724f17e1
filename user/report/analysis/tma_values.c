// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/tma_values.h"

#include <math.h>
#include <strings.h>
#include <sys/param.h>

#include "profile/filter.h"

/* A figure is left out if its standard error is above this: in the tree, or else of itself. */
#define MOST_ERROR		0.05
#define MOST_RELATIVE_ERROR	0.1
#define TINY_COUNT		0.001

/* Files that name no CPU are known by an event. All CPUs that have it share their level 1. */
static const struct {
	const char *event, *table;
} families[] = {
	{ "UOPS_RETIRED.RETIRE_SLOTS", "skylake" },
	{ "ex_ret_ops", "amdzen4" },
};

static bool has_event(const char *name, const void *core)
{
	return core_events_find(core, name) >= 0;
}

/* An event that never occurred shows no type of core, and is taken to be of the one that asks. */
static int find_event(const struct metric_values *metrics, size_t core, const char *name)
{
	const struct profile *profile = metrics->cores[core].profile;
	int found = core_events_find(&metrics->cores[core], name);

	for (size_t event = 0; found < 0 && event < profile->events.count; event++) {
		bool is_another = strcasecmp(profile->events.items[event].name, name) != 0;

		for (size_t i = 0; i < metrics->run.count; i++)
			is_another |= metrics->cores[i].present[event];
		found = is_another ? -1 : (int)event;
	}
	return found;
}

static void find_events(struct tma_values *values, size_t index)
{
	struct tma_core *core = &values->cores[index];

	for (size_t i = core->events.count; i < core->tree.inputs.count; i++)
		*array_push(&core->events) =
			find_event(&values->metrics, index, core->tree.inputs.items[i].event);
}

static void init_core(struct tma_core *core, const struct core_events *events, const char *name)
{
	const struct profile *profile = events->profile;
	struct tb7_run run = profile->run;
	struct formula_machine machine;
	unsigned int nr_cpus = 0, nr_own = 0;

	core->guessed = !*run.event_table;
	for (size_t i = 0; core->guessed && i < ARRAY_SIZE(families); i++)
		if (has_event(families[i].event, events))
			run.event_table = families[i].table;
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		bool chosen = profile_knows_cpu(profile, cpu) &&
			      filter_has_cpu(profile->filter, cpu);

		nr_cpus += chosen;
		nr_own += chosen && (!*name || !strcmp(name, profile_core(profile, cpu)));
	}
	formula_machine_init(&machine, &run, name, nr_cpus, nr_own);
	tma_tree_init(&core->tree, &machine, has_event, events);
}

int tma_values_find(struct tma_values *values, struct view *view, struct error *err)
{
	struct metric_values *metrics = &values->metrics;

	*values = (struct tma_values){ .seconds = view->gaps.duration - view->gaps.paused };
	if (metric_values_find(metrics, view, err))
		return -1;
	values->cores = xcalloc(metrics->run.count, sizeof(*values->cores));
	for (size_t i = 0; i < metrics->run.count; i++) {
		init_core(&values->cores[i], &metrics->cores[i], metrics->run.items[i].core);
		find_events(values, i);
		turns_init(&values->cores[i].turns, metrics, i);
	}
	return 0;
}

void tma_values_free(struct tma_values *values)
{
	for (size_t i = 0; values->cores && i < values->metrics.run.count; i++) {
		tma_tree_free(&values->cores[i].tree);
		free(values->cores[i].events.items);
	}
	free(values->cores);
	metric_values_free(&values->metrics);
}

bool tma_is_collected(const struct tma_values *values, const struct metric_value *row,
		      const struct tma_node *node)
{
	const struct tma_core *core = &values->cores[row->core_index];

	array_for_each(input, &node->inputs)
		if (core->events.items[*input] < 0)
			return false;
	return node->countable && (!core->guessed || node->level == 1);
}

bool tma_values_have_tree(const struct tma_values *values)
{
	array_for_each(run, &values->metrics.run)
		array_for_each(node, &tma_tree_of(values, run)->nodes)
			if (node->level == 1 && tma_is_collected(values, run, node))
				return true;
	return false;
}

/* One row's amounts, which are varied to find the errors. */
struct estimate {
	const struct tma_values *values;
	const struct tma_core *core;
	const struct metric_value *row;
	double shifts[TB7_MAX_EVENTS];	/* added to what each event counted */
	double *counts;			/* for tma_tree_value() */
};

/*
 * An event without samples has still occurred a little, unless its counter says otherwise. A ratio
 * of two such is then a number, and its error shows whether it matters.
 */
static double count_of(const struct estimate *estimate, int event)
{
	const struct core_events *events = estimate->core->turns.events;
	double count = turns_count(&estimate->core->turns, estimate->row, event, estimate->shifts);

	if (count != 0 || estimate->row->exact)
		return count;
	return events->totals[event].counted || !counts_apply(events->profile) ? TINY_COUNT : 0;
}

static void set_counts(struct estimate *estimate, const struct tma_node *node)
{
	array_for_each(input, &node->inputs)
		estimate->counts[*input] = count_of(estimate, estimate->core->events.items[*input]);
}

/* The width of a guessed core is unknown, so its categories are shares of their sum. */
static double value_of(struct estimate *estimate, const struct tma_node *node)
{
	const struct tma_tree *tree = &estimate->core->tree;
	double sum = 0;

	set_counts(estimate, node);
	if (!estimate->core->guessed)
		return tma_tree_value(tree, node, estimate->counts);
	array_for_each(other, &tree->nodes) {
		if (!tma_is_collected(estimate->values, estimate->row, other))
			continue;
		set_counts(estimate, other);
		sum += tma_tree_value(tree, other, estimate->counts);
	}
	return sum > 0 ? tma_tree_value(tree, node, estimate->counts) / sum : NAN;
}

/* Both ways, since a formula's min() or max() can hide one. */
static double effect_of(struct estimate *estimate, const struct tma_node *node, int event,
			double value)
{
	double deviation = turns_deviation(&estimate->core->turns, estimate->row, event), up, down;

	estimate->shifts[event] = deviation;
	up = fabs(value_of(estimate, node) - value);
	estimate->shifts[event] = -deviation;
	down = fabs(value_of(estimate, node) - value);
	estimate->shifts[event] = 0;
	return fmax(up, down);
}

static double error_of(struct estimate *estimate, const struct tma_node *node, double value)
{
	bool varied[TB7_MAX_EVENTS] = {};
	double error = 0;

	array_for_each(input, &node->inputs) {
		int event = estimate->core->events.items[*input];
		int leader = estimate->core->turns.leaders[event];
		int sources[] = { event, leader, leader < 0 ? -1 : estimate->core->turns.cycles };

		for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
			if (sources[i] < 0 || varied[sources[i]])
				continue;
			varied[sources[i]] = true;
			error = hypot(error, effect_of(estimate, node, sources[i], value));
		}
	}
	set_counts(estimate, node);
	return error;
}

static struct tma_figure figure_of(struct estimate *estimate, const struct tma_node *node)
{
	const struct tma_figure unknown = { NAN, NAN, false };
	double value, error, scale = node->level ? 100 : formula_scale(node->formula);

	if (estimate->row->few || !tma_is_collected(estimate->values, estimate->row, node))
		return unknown;
	value = value_of(estimate, node);
	if (!isfinite(value))
		return unknown;
	error = estimate->row->exact ? 0 : error_of(estimate, node, value);
	if (!(error <= (node->level ? MOST_ERROR : MOST_RELATIVE_ERROR * fabs(value))))
		return unknown;
	/* The deeper levels multiply counts by typical costs, which can overlap. */
	if (node->level)
		value = MIN(MAX(value, 0), 1);
	return (struct tma_figure){ scale * value, scale * error, false };
}

struct tma_figure *tma_figures(const struct tma_values *values, const struct metric_value *row)
{
	const struct tma_core *core = &values->cores[row->core_index];
	const struct tma_tree *tree = &core->tree;
	struct tma_figure *figures = xcalloc(tree->nodes.count + 1, sizeof(*figures));
	double __autofree *counts = xcalloc(tree->inputs.count + 1, sizeof(*counts));
	struct estimate estimate = { values, core, row, .counts = counts };

	counts[tree->inputs.count] = values->seconds;
	for (size_t i = 0; i < tree->nodes.count; i++)
		figures[i] = figure_of(&estimate, &tree->nodes.items[i]);
	for (size_t i = 0; !row->few && i < tree->inputs.count; i++)
		counts[i] = count_of(&estimate, core->events.items[i]);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct tma_node *node = &tree->nodes.items[i];

		if (!isnan(figures[i].value) && (node->parent < 0 || figures[node->parent].over))
			figures[i].over = core->guessed && node->advice ?
					  figures[i].value > 100 * node->advice->threshold :
					  tma_tree_is_over(tree, node, counts);
	}
	return figures;
}

struct tma_figure tma_figure_named(struct tma_values *values, const struct metric_value *row,
				   const char *name)
{
	struct tma_core *core = &values->cores[row->core_index];
	int node = tma_tree_find(&core->tree, name);
	struct tma_figure __autofree *figures = NULL;

	if (node < 0)
		return (struct tma_figure){ NAN, NAN, false };
	find_events(values, row->core_index);
	figures = tma_figures(values, row);
	return figures[node];
}

int tma_follow(const struct tma_tree *tree, const struct tma_figure *figures, int from)
{
	int best = -1;

	for (int i = 0; i < (int)tree->nodes.count; i++)
		if (tree->nodes.items[i].level && tree->nodes.items[i].parent == from &&
		    figures[i].over && (best < 0 || figures[i].value > figures[best].value))
			best = i;
	return best < 0 ? from : tma_follow(tree, figures, best);
}
