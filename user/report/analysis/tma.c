// SPDX-License-Identifier: GPL-2.0
/* The report uarch: level 1 of top-down analysis (TMA), or what became of the issue slots. */
#include <math.h>

#include "report/analysis/analysis.h"
#include "report/analysis/metric_values.h"
#include "report/kinds.h"

#define NAME		"uarch-exploration"
#define LEAST_PERCENT	10	/* of the cycles, for a type of core to get advice */

static const struct category {
	enum role role;
	const char *key, *title, *brief, *name;
	double notable;		/* percent */
	const char *advice;
} categories[] = {
	{ ROLE_RETIRING, "retiring", "Retiring", "Retire", "retiring", 70,
	  "The core is well used: only fewer instructions, or wider ones, make it faster." },
	{ ROLE_FRONTEND, "frontend_bound", "Front end", "Front", "front-end bound", 20,
	  "The core waits for instructions: shrink the hot code or lay it out by a profile." },
	{ ROLE_BAD_SPECULATION, "bad_speculation", "Bad spec.", "Spec.", "lost to bad speculation",
	  15, "Work is thrown away: '-ec branch-misses' finds the branches." },
	{ ROLE_BACKEND, "backend_bound", "Back end", "Back", "back-end bound", 30,
	  "The core waits for data or for its units: '-atype memory-access' tells which." },
};

static double percent_of(const struct metric_value *metric, enum role role)
{
	double slots = 0;

	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		slots += metric->values[categories[i].role];
	if (metric->few || metric->undersampled & ROLE_BIT(ROLE_CYCLES) || !(slots > 0))
		return NAN;
	return 100 * metric->values[role] / slots;
}

static void put_run(struct table *table, const void *row)
{
	const struct metric_value *metric = row;

	table_percent(table, "percent", "Cycles", metric->percent);
	table_count(table, "samples", NULL, metric->samples);
	table_cpi(table, metric);
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		table_real(table, categories[i].key,
			   table_is_narrow(table) ? categories[i].brief : categories[i].title,
			   percent_of(metric, categories[i].role), 1, "%");
	table_core(table, metric->core ?: "");
}

static void put_function(struct table *table, const void *row)
{
	uint32_t function = ((const struct metric_value *)row)->function;
	bool crowded = table_is_narrow(table) && table->view->histogram->nr_cores;
	struct profile *profile = table->view->profile;

	put_run(table, row);
	table_text(table, "module", crowded ? NULL : "Module",
		   profile_function_module(profile, function));
	table_name(table, "function", "Function", profile_function_name(profile, function),
		   profile_is_script(profile, function));
}

static struct section run_section(const struct metric_values *metrics)
{
	return (struct section){
		"run", "The run", { TABLE_ROWS(metrics->run), .put = put_run, .whole = true },
	};
}

static void write_metrics(struct view *view, const struct metric_values *metrics)
{
	struct section sections[] = {
		run_section(metrics),
		{ "functions", "By function",
		  { TABLE_ROWS(metrics->functions), .put = put_function } },
	};

	sections_write(view, sections, ARRAY_SIZE(sections));
}

int uarch_write(struct view *view, struct error *err)
{
	struct metric_values __cleanup(metric_values_free) metrics = {};

	if (metric_values_find(&metrics, view, err))
		return -1;
	if (!(metrics.roles & ROLES_TOP_DOWN))
		return findings_refuse(view, "top-down events", NAME, err);
	write_metrics(view, &metrics);
	return 0;
}

static void describe_category(struct view *view, struct findings *findings,
			      const struct metric_values *metrics, const struct metric_value *run,
			      const struct category *category)
{
	const struct metric_value *worst = NULL;

	array_for_each(row, &metrics->functions) {
		if (row->core == run->core && percent_of(row, category->role) > 0 &&
		    (!worst || row->values[category->role] > worst->values[category->role]))
			worst = row;
	}
	if (worst)
		findings_add(findings->found, category->key,
			     "%s Start with %s (%s), which is %.0f%% %s.", category->advice,
			     view_function_name(view, worst->function),
			     profile_function_module(view->profile, worst->function),
			     percent_of(worst, category->role), category->name);
	else
		findings_add(findings->found, category->key, "%s", category->advice);
}

static void describe_run(struct view *view, struct findings *findings,
			 const struct metric_values *metrics, const struct metric_value *run)
{
	if (isnan(percent_of(run, ROLE_RETIRING))) {
		if (run->percent > 0 || metrics->run.count == 1)
			findings_add(findings->missing, "not_counted",
				     "The top-down events counted too little%s: the run was too short for them all to get a counter and samples, a filter leaves them out, or the PMU lacks them.",
				     run->on_core);
		return;
	}
	findings_add(findings->found, "top_down",
		     "Of the issue slots%s, %.1f%% are retiring, %.1f%% front-end bound, %.1f%% lost to bad speculation and %.1f%% back-end bound.",
		     run->on_core, percent_of(run, ROLE_RETIRING),
		     percent_of(run, ROLE_FRONTEND), percent_of(run, ROLE_BAD_SPECULATION),
		     percent_of(run, ROLE_BACKEND));
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		if (run->percent >= LEAST_PERCENT &&
		    percent_of(run, categories[i].role) >= categories[i].notable)
			describe_category(view, findings, metrics, run, &categories[i]);
}

int uarch_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct metric_values __cleanup(metric_values_free) metrics = {};

	if (metric_values_find(&metrics, view, err))
		return -1;
	if (metrics.roles & ROLES_TOP_DOWN) {
		array_for_each(run, &metrics.run)
			describe_run(view, findings, &metrics, run);
		if (metrics.functions.count)
			findings_add(findings->found, "next",
				     "'-report uarch' has every function.");
	} else {
		findings_lacking(view, findings, "no_top_down", "There is no top-down level.",
				 NAME);
	}
	findings->run = table_rows_json(view, run_section(&metrics).table);
	return 0;
}
