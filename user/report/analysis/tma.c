// SPDX-License-Identifier: GPL-2.0
/* The first top-down level: what became of the core's issue slots. */
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/findings.h"
#include "analysis/measures.h"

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

static double percent_of(const struct measure *measure, enum role role)
{
	double slots = 0;

	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		slots += measure->values[categories[i].role];
	if (measure->few || measure->scarce & ROLE_BIT(ROLE_CYCLES) || !(slots > 0))
		return NAN;
	return 100 * measure->values[role] / slots;
}

static void put_run(struct table *table, const void *row)
{
	const struct measure *measure = row;

	table_percent(table, "percent", "Cycles", measure->percent);
	table_count(table, "samples", NULL, measure->samples);
	table_cpi(table, measure);
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		table_real(table, categories[i].key,
			   table_is_narrow(table) ? categories[i].brief : categories[i].title,
			   percent_of(measure, categories[i].role), 1, "%");
	table_core(table, measure->core ?: "");
}

static void put_function(struct table *table, const void *row)
{
	uint32_t function = ((const struct measure *)row)->function;
	bool crowded = table_is_narrow(table) && table->view->tally->nr_cores;
	struct profile *profile = table->view->profile;

	put_run(table, row);
	table_text(table, "module", crowded ? NULL : "Module",
		   profile_function_module(profile, function));
	table_name(table, "function", "Function", profile_function_name(profile, function));
}

static struct section run_section(const struct measures *measures)
{
	return (struct section){
		"run", "The run", { TABLE_ROWS(measures->run), .put = put_run, .whole = true },
	};
}

static void write_measures(struct view *view, const struct measures *measures)
{
	struct section sections[] = {
		run_section(measures),
		{ "functions", "By function",
		  { TABLE_ROWS(measures->functions), .put = put_function } },
	};

	sections_write(view, sections, ARRAY_SIZE(sections));
}

int uarch_write(struct view *view, struct error *err)
{
	struct measures measures;
	int failed = 0;

	if (measures_find(&measures, view, err))
		return -1;
	if (measures.roles & ROLES_TOP_DOWN)
		write_measures(view, &measures);
	else
		failed = findings_refuse(view, "top-down events", NAME, err);
	measures_free(&measures);
	return failed;
}

static void describe_category(struct view *view, struct findings *findings,
			      const struct measures *measures, const struct measure *run,
			      const struct category *category)
{
	const struct measure *worst = NULL;

	for (size_t i = 0; i < measures->functions.count; i++) {
		const struct measure *row = &measures->functions.items[i];

		if (row->core == run->core && percent_of(row, category->role) > 0 &&
		    (!worst || row->values[category->role] > worst->values[category->role]))
			worst = row;
	}
	if (worst)
		findings_add(findings->found, category->key,
			     "%s Start with %s (%s), which is %.0f%% %s.", category->advice,
			     profile_function_name(view->profile, worst->function),
			     profile_function_module(view->profile, worst->function),
			     percent_of(worst, category->role), category->name);
	else
		findings_add(findings->found, category->key, "%s", category->advice);
}

static void describe_run(struct view *view, struct findings *findings,
			 const struct measures *measures, const struct measure *run)
{
	if (isnan(percent_of(run, ROLE_RETIRING))) {
		if (run->percent > 0 || measures->run.count == 1)
			findings_add(findings->missing, "not_counted",
				     "The top-down events counted too little%s: the run was too short for them all to get a counter and samples, a filter leaves them out, or the PMU lacks them.",
				     measure_on_core(run));
		return;
	}
	findings_add(findings->found, "top_down",
		     "Of the issue slots%s, %.1f%% are retiring, %.1f%% front-end bound, %.1f%% lost to bad speculation and %.1f%% back-end bound.",
		     measure_on_core(run), percent_of(run, ROLE_RETIRING),
		     percent_of(run, ROLE_FRONTEND), percent_of(run, ROLE_BAD_SPECULATION),
		     percent_of(run, ROLE_BACKEND));
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		if (run->percent >= LEAST_PERCENT &&
		    percent_of(run, categories[i].role) >= categories[i].notable)
			describe_category(view, findings, measures, run, &categories[i]);
}

int uarch_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct measures measures;
	struct section run;

	if (measures_find(&measures, view, err))
		return -1;
	if (measures.roles & ROLES_TOP_DOWN) {
		for (size_t i = 0; i < measures.run.count; i++)
			describe_run(view, findings, &measures, &measures.run.items[i]);
		if (measures.functions.count)
			findings_add(findings->found, "next",
				     "'-report uarch' has every function.");
	} else {
		char *why = findings_why_lacking(view->profile, NAME);

		findings_add(findings->missing, "no_top_down", "There is no top-down level. %s",
			     why);
		free(why);
	}
	run = run_section(&measures);
	findings->run = section_json(view, &run);
	measures_free(&measures);
	return 0;
}
