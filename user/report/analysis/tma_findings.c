// SPDX-License-Identifier: GPL-2.0
/* The summary of uarch-exploration: each branch of the tree that is over its threshold. */
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/analysis/analysis.h"
#include "report/analysis/tma.h"

#define LEAST_PERCENT	10	/* of the cycles, for a type of core to get advice */
#define LEAST_PART	10	/* percent of a figure, for a second function to be named */
#define MOST_NAMED	3
#define MOST_CANDIDATES	100	/* of the functions with the most cycles */

struct culprit {
	const struct metric_value *row;
	struct tma_figure *figures;
	double part;		/* of the run's figure, in percent */
};

/* One type of core. */
struct inquiry {
	struct view *view;
	struct findings *findings;
	struct tma_values *values;
	const struct metric_value *run;
	const struct tma_tree *tree;
	struct tma_figure *figures;

	ARRAY(struct culprit) culprits;
};

static void inquiry_free(struct inquiry *inquiry)
{
	array_for_each(culprit, &inquiry->culprits)
		free(culprit->figures);
	free(inquiry->culprits.items);
	free(inquiry->figures);
}

static const struct tma_node *node_at(const struct inquiry *inquiry, int index)
{
	return &inquiry->tree->nodes.items[index];
}

static void append_path(char **text, const struct inquiry *inquiry, int index)
{
	if (node_at(inquiry, index)->parent >= 0)
		append_path(text, inquiry, node_at(inquiry, index)->parent);
	text_append(text, " > ", "%s %.0f%%", node_at(inquiry, index)->key,
		    inquiry->figures[index].value);
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return (a->part < b->part) - (a->part > b->part) ?: (a->row > b->row) - (a->row < b->row);
}

/* False unless the functions that have a figure for the node explain a fair part of it. */
static bool rank_culprits(struct inquiry *inquiry, int index)
{
	double whole = inquiry->figures[index].value * inquiry->run->percent;

	array_for_each(culprit, &inquiry->culprits) {
		double own = culprit->figures[index].value * culprit->row->percent;

		culprit->part = own > 0 ? MIN(100 * own / whole, 100) : 0;
	}
	array_sort(inquiry->culprits.items, inquiry->culprits.count, sizeof(struct culprit),
		   compare_culprits);
	return inquiry->culprits.count && inquiry->culprits.items[0].part >=
					  (node_at(inquiry, index)->level > 1 ? LEAST_PART : 1);
}

/* By the deepest node of the branch for which the functions have enough samples. */
static void append_culprits(char **text, struct inquiry *inquiry, int index)
{
	while (index >= 0 && !rank_culprits(inquiry, index))
		index = node_at(inquiry, index)->parent;
	for (size_t i = 0; index >= 0 && i < MIN(inquiry->culprits.count, MOST_NAMED); i++) {
		const struct culprit *culprit = &inquiry->culprits.items[i];
		uint32_t function = culprit->row->function;
		const char *name = view_function_name(inquiry->view, function);
		const char *module = profile_function_module(inquiry->view->profile, function);

		if (!i)
			text_append(text, " ", "Start with %s (%s), which is %.0f%% %s and has %.0f%% of the run's.",
				    name, module, culprit->figures[index].value,
				    node_at(inquiry, index)->key, culprit->part);
		else if (culprit->part >= LEAST_PART)
			text_append(text, " ", "%s (%s) has %.0f%%.", name, module, culprit->part);
	}
}

static void append_next_step(char **text, const struct inquiry *inquiry, int index)
{
	char __autofree *event = NULL;

	for (; index >= 0 && !event && !inquiry->values->cores[inquiry->run->core_index].guessed;
	     index = node_at(inquiry, index)->parent)
		event = tma_tree_event_to_sample(inquiry->tree, node_at(inquiry, index));
	if (event)
		text_append(text, " ", "To find the instructions, sample with '-ec %s:P'.", event);
}

static void describe_unknown_children(const struct inquiry *inquiry, int index)
{
	char __autofree *scarce = NULL;
	char __autofree *uncountable = NULL;

	for (int i = index + 1; i < (int)inquiry->tree->nodes.count; i++) {
		const struct tma_node *node = node_at(inquiry, i);

		if (node->parent != index || !isnan(inquiry->figures[i].value))
			continue;
		if (!node->countable)
			text_append(&uncountable, ", ", "%s", node->key);
		else if (tma_is_collected(inquiry->values, inquiry->run, node))
			text_append(&scarce, ", ", "%s", node->key);
	}
	if (scarce)
		findings_add(inquiry->findings->missing, "few_samples",
			     "Below %s%s, too little was counted for %s.",
			     node_at(inquiry, index)->key, inquiry->run->on_core, scarce);
	if (uncountable)
		findings_add(inquiry->findings->missing, "no_latencies",
			     "Below %s%s, %s would need retirement latencies, which sep does not measure and this CPU's table lacks.",
			     node_at(inquiry, index)->key, inquiry->run->on_core, uncountable);
}

static void describe_branch(struct inquiry *inquiry, const char *code, int end)
{
	char __autofree *path = NULL;
	char __autofree *text = NULL;
	int advised = end;

	append_path(&path, inquiry, end);
	text = xasprintf("%s%s.", path, inquiry->run->on_core);
	while (advised >= 0 && !node_at(inquiry, advised)->advice)
		advised = node_at(inquiry, advised)->parent;
	if (advised >= 0)
		text_append(&text, " ", "%s", node_at(inquiry, advised)->advice->text);
	append_culprits(&text, inquiry, end);
	append_next_step(&text, inquiry, end);
	findings_add(inquiry->findings->found, code, "%s", text);
	describe_unknown_children(inquiry, end);
}

/* A category gets its highest branch, and then any other that is over its threshold at level 2. */
static void describe_category(struct inquiry *inquiry, int category)
{
	int end = tma_follow(inquiry->tree, inquiry->figures, category);

	describe_branch(inquiry, node_at(inquiry, category)->key, end);
	for (int i = category + 1; i < (int)inquiry->tree->nodes.count; i++) {
		int other = tma_follow(inquiry->tree, inquiry->figures, i);

		if (node_at(inquiry, i)->parent == category && inquiry->figures[i].over &&
		    other != end)
			describe_branch(inquiry, node_at(inquiry, i)->key, other);
	}
}

/* The highest category that is over its threshold and not @done; or -1. */
static int next_category(const struct inquiry *inquiry, const bool *done)
{
	int best = -1;

	for (int i = 0; i < (int)inquiry->tree->nodes.count; i++)
		if (node_at(inquiry, i)->level == 1 && inquiry->figures[i].over && !done[i] &&
		    (best < 0 || inquiry->figures[i].value > inquiry->figures[best].value))
			best = i;
	return best;
}

static void describe_branches(struct inquiry *inquiry)
{
	bool __autofree *done = xcalloc(inquiry->tree->nodes.count, sizeof(*done));

	array_for_each(row, &inquiry->values->metrics.functions)
		if (row->core_index == inquiry->run->core_index && !row->few &&
		    inquiry->culprits.count < MOST_CANDIDATES)
			*array_push(&inquiry->culprits) =
				(struct culprit){ row, tma_figures(inquiry->values, row), 0 };
	if (next_category(inquiry, done) < 0)
		findings_add(inquiry->findings->found, "balanced",
			     "No category is over its threshold%s.", inquiry->run->on_core);
	for (int i; (i = next_category(inquiry, done)) >= 0; done[i] = true)
		describe_category(inquiry, i);
}

static void describe_depth(const struct inquiry *inquiry)
{
	unsigned int deepest = 1, complete = TMA_MAX_LEVEL;

	array_for_each(node, &inquiry->tree->nodes) {
		deepest = MAX(deepest, node->level);
		if (node->level > 1 && node->countable &&
		    !tma_is_collected(inquiry->values, inquiry->run, node))
			complete = MIN(complete, node->level - 1);
	}
	if (inquiry->values->cores[inquiry->run->core_index].guessed) {
		if (inquiry->run == inquiry->values->metrics.run.items)
			findings_add(inquiry->findings->missing, "no_formulas",
				     "The file does not name its CPU's formulas, so it has level 1 alone, without the corrections for a sibling thread, dropped micro-operations and clears. Collect it again for the whole tree.");
	} else if (deepest == 1) {
		findings_add(inquiry->findings->missing, "no_formulas",
			     "Linux has no formulas for this CPU, so there is level 1 alone%s.",
			     inquiry->run->on_core);
	} else if (complete < deepest) {
		findings_add(inquiry->findings->missing, "shallow_tree",
			     "The file has all the events for level %u of %u%s. The driverless engine takes the rest, unless -td-level is given.",
			     complete, deepest, inquiry->run->on_core);
	}
}

bool tma_describe_slots(struct findings *findings, struct tma_values *values,
			const struct metric_value *run)
{
	double retiring = tma_figure_named(values, run, "retiring").value;
	double frontend = tma_figure_named(values, run, "frontend_bound").value;
	double wasted = tma_figure_named(values, run, "bad_speculation").value;
	double backend = tma_figure_named(values, run, "backend_bound").value;
	double sibling = tma_figure_named(values, run, "smt_contention").value;
	char __autofree *more = sibling >= 0.05 ?
				xasprintf(" The core's other thread had %.1f%%.", sibling) : NULL;

	if (isnan(retiring + frontend + wasted + backend))
		return false;
	findings_add(findings->found, "top_down",
		     "Of the issue slots%s, %.1f%% are retiring, %.1f%% front-end bound, %.1f%% lost to bad speculation and %.1f%% back-end bound.%s",
		     run->on_core, retiring, frontend, wasted, backend, more ?: "");
	return true;
}

static void describe_run(struct view *view, struct findings *findings, struct tma_values *values,
			 const struct metric_value *run)
{
	struct inquiry __cleanup(inquiry_free) inquiry = {
		view, findings, values, run, tma_tree_of(values, run),
		.figures = tma_figures(values, run),
	};

	if (!tma_describe_slots(findings, values, run)) {
		if (run->percent > 0 || values->metrics.run.count == 1)
			findings_add(findings->missing, "not_counted",
				     "The top-down events counted too little%s: the run was too short for them all to get a counter and samples, a filter leaves them out, or the PMU lacks them. '-td-level 1' needs the least time.",
				     run->on_core);
		return;
	}
	describe_depth(&inquiry);
	if (run->percent >= LEAST_PERCENT)
		describe_branches(&inquiry);
}

int uarch_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct tma_values __cleanup(tma_values_free) values = {};

	if (tma_values_find(&values, view, err))
		return -1;
	if (tma_values_have_tree(&values)) {
		array_for_each(run, &values.metrics.run)
			describe_run(view, findings, &values, run);
		findings_add(findings->found, "next", "'-report uarch' has the tree%s.",
			     values.metrics.functions.count ? ", and every function" : "");
	} else {
		findings_lacking(view, findings, "no_top_down", "There is no top-down level.",
				 TMA_ANALYSIS);
	}
	findings->run = tma_run_json(view, &values);
	return 0;
}
