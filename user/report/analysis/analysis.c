// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/analysis.h"

#include <math.h>

#include "report/analysis/metric_values.h"

#define TOP_FUNCTIONS	3
#define LEAST_PERCENT	5
#define HIGH_CPI	1.5

static void put_run(struct table *table, const void *row)
{
	const struct metric_value *run = row;

	table_core(table, run->core);
	table_metric(table, "cycles", NULL, run->values[ROLE_CYCLES]);
	table_metric(table, "instructions", NULL, run->values[ROLE_INSTRUCTIONS]);
	table_cpi(table, run);
}

static void describe_function(struct view *view, struct findings *findings,
			      const struct metric_value *row)
{
	double cpi = metric_ratio(row, ROLE_CYCLES, ROLE_INSTRUCTIONS);
	char more[160] = "";

	if (!isnan(cpi))
		snprintf(more, sizeof(more), ", at a CPI of %.2f%s", cpi, cpi < HIGH_CPI ? "" :
			 ": it stalls, and '-atype uarch-exploration' shows on what");
	findings_add(findings->found, "hotspot", "%s (%s) takes %.1f%% of the time%s%s.",
		     view_function_name(view, row->function),
		     profile_function_module(view->profile, row->function), row->percent,
		     row->on_core, more);
}

/* The analyses hotspots and advanced-hotspots have no report of their own. */
static int hotspots_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct metric_values __cleanup(metric_values_free) metrics = {};

	if (metric_values_find(&metrics, view, err))
		return -1;
	if ((metrics.roles & ROLES_CPI) != ROLES_CPI)
		findings_lacking(view, findings, "no_cpi", "There is no CPI.",
				 view->profile->run.analysis);
	array_for_each(run, &metrics.run) {
		double cpi = metric_ratio(run, ROLE_CYCLES, ROLE_INSTRUCTIONS);

		if (!isnan(cpi))
			findings_add(findings->found, "cpi", "The run's CPI is %.2f%s.", cpi,
				     run->on_core);
	}
	for (size_t i = 0; i < metrics.functions.count && i < TOP_FUNCTIONS; i++)
		if (!i || metrics.functions.items[i].percent >= LEAST_PERCENT)
			describe_function(view, findings, &metrics.functions.items[i]);
	if (metrics.functions.count)
		findings_add(findings->found, "next",
			     "'-report hotspots' ranks every function, and '-report callers FUNCTION' shows who calls one.");
	findings->run = table_rows_json(view, (struct table){
		TABLE_ROWS(metrics.run), .put = put_run, .whole = true,
	});
	return 0;
}

static int survey_findings(struct view *view, struct findings *findings, struct error *err)
{
	if (loops_findings(view, findings, err))
		return -1;
	findings_add(findings->found, "next", "'-report survey' has every loop.");
	return 0;
}

json_t *analysis_summary(struct view *view, struct error *err)
{
	static int (*const finders[])(struct view *, struct findings *, struct error *) = {
		[ANALYSIS_HOTSPOTS] = hotspots_findings,
		[ANALYSIS_MEMORY] = memory_findings,
		[ANALYSIS_UARCH] = uarch_findings,
		[ANALYSIS_THREADING] = threading_findings,
		[ANALYSIS_SURVEY] = survey_findings,
		[ANALYSIS_HPC] = hpc_findings,
		[ANALYSIS_SNAPSHOT] = snapshot_findings,
	};
	const struct analysis *analysis = analysis_find(view->profile->run.analysis);
	struct findings findings = {};
	json_auto_t *summary = NULL;
	int failed;

	if (!analysis)
		return json_null();
	findings.found = json_array();
	findings.missing = json_array();
	failed = finders[analysis->kind](view, &findings, err);
	summary = json_pack("{s:s,s:o,s:o,s:o}", "name", analysis->names[0], "findings",
			    findings.found, "missing", findings.missing, "run",
			    findings.run ?: json_array());
	return failed ? NULL : json_incref(summary);
}

void analysis_summary_print(const json_t *summary, const struct view *view)
{
	if (!json_is_object(summary))
		return;
	fprintf(view->out, "\nAnalysis: %s\n", text_at(summary, "name"));
	findings_print(json_object_get(summary, "missing"), view);
	findings_print(json_object_get(summary, "findings"), view);
}
