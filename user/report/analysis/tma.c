// SPDX-License-Identifier: GPL-2.0
/* The report uarch: the tree of top-down analysis (TMA), or what became of the issue slots. */
#include "report/analysis/tma.h"

#include <math.h>

#include "report/analysis/analysis.h"
#include "report/kinds.h"

/* Text leaves out more than these, unless -limit is given. */
#define TEXT_FUNCTIONS		5
#define LEAST_TEXT_PERCENT	1

static const struct {
	const char *key, *title, *brief;
} columns[] = {
	{ "retiring", "Retiring", "Retire" },
	{ "frontend_bound", "Front end", "Front" },
	{ "bad_speculation", "Bad spec.", "Spec." },
	{ "backend_bound", "Back end", "Back" },
	{ "smt_contention", "Sibling", "SMT" },
};

/* Level 1 of the run or of a function. */
struct top_row {
	struct metric_value metric;
	double percents[ARRAY_SIZE(columns)];
	const char *bottleneck;
};

struct node_row {
	const struct metric_value *metric;
	const char *key, *parent;
	unsigned int level;
	struct tma_figure figure;
};

TAGGED_ARRAY(top_rows, struct top_row);
TAGGED_ARRAY(node_rows, struct node_row);

struct uarch {
	struct top_rows run, functions;
	struct node_rows tree, function_trees;
	bool has_sibling;	/* some slots went to the core's other thread */
};

static void uarch_free(struct uarch *uarch)
{
	free(uarch->run.items);
	free(uarch->functions.items);
	free(uarch->tree.items);
	free(uarch->function_trees.items);
}

static void add_top_row(struct top_rows *rows, const struct metric_value *metric,
			const struct tma_tree *tree, const struct tma_figure *figures)
{
	struct top_row *row = array_push(rows);
	int end = tma_follow(tree, figures, -1);

	*row = (struct top_row){ *metric, .bottleneck = end < 0 ? "" : tree->nodes.items[end].key };
	for (size_t column = 0; column < ARRAY_SIZE(columns); column++) {
		row->percents[column] = NAN;
		for (size_t i = 0; i < tree->nodes.count; i++)
			if (!strcmp(tree->nodes.items[i].key, columns[column].key))
				row->percents[column] = figures[i].value;
		/* A category that is unknown may be the highest. */
		if (column < TMA_NR_CATEGORIES && isnan(row->percents[column]))
			row->bottleneck = "";
	}
}

enum detail {
	DETAIL_KNOWN,		/* each node that has a figure */
	DETAIL_SIZABLE,		/* those that are not tiny, nor below a tiny one */
	DETAIL_OVER,		/* those over their thresholds, and their sizable children */
};

static bool is_shown(const struct tma_tree *tree, const struct tma_figure *figures, int index,
		     enum detail detail)
{
	const struct tma_node *node = &tree->nodes.items[index];

	if (!node->level || isnan(figures[index].value))
		return false;
	if (detail == DETAIL_KNOWN || figures[index].over)
		return true;
	if (node->parent < 0)
		return detail == DETAIL_SIZABLE;
	if (figures[index].value < LEAST_TEXT_PERCENT)
		return false;
	return detail == DETAIL_OVER ? figures[node->parent].over :
				       is_shown(tree, figures, node->parent, detail);
}

static void add_node_rows(struct node_rows *rows, const struct metric_value *metric,
			  const struct tma_tree *tree, const struct tma_figure *figures,
			  enum detail detail)
{
	for (int i = 0; i < (int)tree->nodes.count; i++) {
		const struct tma_node *node = &tree->nodes.items[i];

		if (is_shown(tree, figures, i, detail))
			*array_push(rows) = (struct node_row){
				metric, node->key,
				node->parent < 0 ? "" : tree->nodes.items[node->parent].key,
				node->level, figures[i],
			};
	}
}

static void find_run(struct uarch *uarch, struct tma_values *values, bool shortened)
{
	array_for_each(run, &values->metrics.run) {
		struct tma_figure __autofree *figures = tma_figures(values, run);

		add_top_row(&uarch->run, run, tma_tree_of(values, run), figures);
		add_node_rows(&uarch->tree, run, tma_tree_of(values, run), figures,
			      shortened ? DETAIL_SIZABLE : DETAIL_KNOWN);
		uarch->has_sibling |= tma_figure_named(values, run, "smt_contention").value > 0;
	}
}

static void find_functions(struct uarch *uarch, struct tma_values *values, size_t nr_trees,
			   bool shortened)
{
	array_for_each(row, &values->metrics.functions) {
		struct tma_figure __autofree *figures = tma_figures(values, row);

		if (uarch->functions.count < nr_trees)
			add_node_rows(&uarch->function_trees, row, tma_tree_of(values, row),
				      figures, shortened ? DETAIL_OVER : DETAIL_KNOWN);
		add_top_row(&uarch->functions, row, tma_tree_of(values, row), figures);
	}
}

static void put_run(struct table *table, const void *item)
{
	const struct uarch *uarch = table->context;
	const struct top_row *row = item;
	bool narrow = table_is_narrow(table);

	table_percent(table, "percent", "Cycles", row->metric.percent);
	table_count(table, "samples", NULL, row->metric.samples);
	table_cpi(table, &row->metric);
	for (size_t i = 0; i < TMA_NR_CATEGORIES; i++)
		table_real(table, columns[i].key, narrow ? columns[i].brief : columns[i].title,
			   row->percents[i], 1, "%");
	for (size_t i = TMA_NR_CATEGORIES; i < ARRAY_SIZE(columns); i++)
		table_real(table, NULL, !uarch->has_sibling ? NULL :
			   narrow ? columns[i].brief : columns[i].title, row->percents[i], 1, "%");
	table_core(table, row->metric.core ?: "");
}

/* CSV's new columns come after the released ones. */
static void put_bottleneck(struct table *table, const struct top_row *row)
{
	table_real(table, "smt_contention", NULL, row->percents[TMA_NR_CATEGORIES], 1, "%");
	table_text(table, "bottleneck", NULL, row->bottleneck ?: "");
}

static void put_whole_run(struct table *table, const void *row)
{
	put_run(table, row);
	put_bottleneck(table, row);
}

static void put_names(struct table *table, uint32_t function, bool with_module)
{
	struct profile *profile = table->view->profile;

	table_text(table, "module", with_module ? "Module" : NULL,
		   profile_function_module(profile, function));
	table_name(table, "function", "Function", profile_function_name(profile, function),
		   profile_is_script(profile, function));
}

static void put_function(struct table *table, const void *item)
{
	const struct uarch *uarch = table->context;
	const struct top_row *row = item;
	bool narrow = table_is_narrow(table);

	put_run(table, row);
	table_text(table, NULL, narrow ? NULL : "Bottleneck", row->bottleneck ?: "");
	put_names(table, row->metric.function,
		  !narrow || !(table->view->histogram->nr_cores || uarch->has_sibling));
	put_bottleneck(table, row);
}

static void put_node(struct table *table, const void *item)
{
	const struct node_row *row = item;
	char __autofree *label = xasprintf("%*s%s%s", row->level ? 2 * (int)row->level - 2 : 0, "",
					   row->key ?: "", row->figure.over ? " *" : "");

	table_real(table, "percent", "Percent", row->figure.value, 1, "%");
	table_real(table, "error", NULL, row->figure.error, 1, "");
	table_core(table, row->metric ? row->metric->core : "");
	table_text(table, NULL, "Metric", label);
	table_text(table, "metric", NULL, row->key ?: "");
	table_number(table, "level", NULL, row->level);
	table_text(table, "parent", NULL, row->parent ?: "");
	table_flag(table, "over_threshold", row->figure.over);
}

static void put_function_node(struct table *table, const void *item)
{
	const struct node_row *row = item;

	put_node(table, row);
	put_names(table, row->metric ? row->metric->function : 0, !table_is_narrow(table));
}

static struct table run_table(struct uarch *uarch)
{
	return (struct table){
		TABLE_ROWS(uarch->run), .put = put_whole_run, .context = uarch, .whole = true,
	};
}

json_t *tma_run_json(struct view *view, struct tma_values *values)
{
	struct uarch __cleanup(uarch_free) uarch = {};

	find_run(&uarch, values, false);
	return table_rows_json(view, run_table(&uarch));
}

static void write_uarch(struct view *view, struct uarch *uarch)
{
	struct section sections[] = {
		{ "run", "The run", run_table(uarch) },
		{ "functions", "By function",
		  { TABLE_ROWS(uarch->functions), .put = put_function, .context = uarch } },
		{ "tree", "The run's tree (* is over its threshold)",
		  { TABLE_ROWS(uarch->tree), .put = put_node, .whole = true } },
		{ "function_trees", "The top functions' trees",
		  { TABLE_ROWS(uarch->function_trees), .put = put_function_node, .whole = true } },
	};

	sections_write(view, sections, ARRAY_SIZE(sections));
}

int uarch_write(struct view *view, struct error *err)
{
	struct tma_values __cleanup(tma_values_free) values = {};
	struct uarch __cleanup(uarch_free) uarch = {};
	bool shortened = view->format == VIEW_TEXT && !view->limit_chosen;

	if (tma_values_find(&values, view, err))
		return -1;
	if (!tma_values_have_tree(&values))
		return findings_refuse(view, "top-down events", TMA_ANALYSIS, err);
	find_run(&uarch, &values, shortened);
	find_functions(&uarch, &values, shortened ? TEXT_FUNCTIONS : view->max_rows ?: SIZE_MAX,
		       shortened);
	write_uarch(view, &uarch);
	if (shortened && uarch.tree.count > uarch.run.count * ARRAY_SIZE(columns))
		fputs("\nThe trees are shortened: -limit 0 shows all.\n", view->out);
	return 0;
}
