// SPDX-License-Identifier: GPL-2.0
/* The summary of hotspots and advanced-hotspots. */
#include <math.h>

#include "analysis/findings.h"
#include "analysis/measures.h"

#define TOP_FUNCTIONS	3
#define LEAST_PERCENT	5
#define HIGH_CPI	1.5

static void put_run(struct table *table, const void *row)
{
	const struct measure *run = row;

	table_core(table, run->core);
	table_measure(table, "cycles", NULL, run->values[ROLE_CYCLES]);
	table_measure(table, "instructions", NULL, run->values[ROLE_INSTRUCTIONS]);
	table_cpi(table, run);
}

static void describe_function(struct view *view, struct findings *findings,
			      const struct measure *row)
{
	double cpi = measure_ratio(row, ROLE_CYCLES, ROLE_INSTRUCTIONS);
	char more[160] = "";

	if (!isnan(cpi))
		snprintf(more, sizeof(more), ", at a CPI of %.2f%s", cpi, cpi < HIGH_CPI ? "" :
			 ": it stalls, and '-atype uarch-exploration' shows on what");
	findings_add(findings->found, "hotspot", "%s (%s) takes %.1f%% of the time%s%s.",
		     profile_function_name(view->profile, row->function),
		     profile_function_module(view->profile, row->function), row->percent,
		     measure_on_core(row), more);
}

int hotspots_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct measures measures;

	if (measures_find(&measures, view, err))
		return -1;
	if ((measures.roles & ROLES_CPI) != ROLES_CPI) {
		char *why = findings_why_lacking(view->profile, view->profile->run.analysis);

		findings_add(findings->missing, "no_cpi", "There is no CPI. %s", why);
		free(why);
	}
	for (size_t i = 0; i < measures.run.count; i++) {
		double cpi = measure_ratio(&measures.run.items[i], ROLE_CYCLES, ROLE_INSTRUCTIONS);

		if (!isnan(cpi))
			findings_add(findings->found, "cpi", "The run's CPI is %.2f%s.", cpi,
				     measure_on_core(&measures.run.items[i]));
	}
	for (size_t i = 0; i < measures.functions.count && i < TOP_FUNCTIONS; i++)
		if (!i || measures.functions.items[i].percent >= LEAST_PERCENT)
			describe_function(view, findings, &measures.functions.items[i]);
	if (measures.functions.count)
		findings_add(findings->found, "next",
			     "'-report hotspots' ranks every function, and '-report callers FUNCTION' shows who calls one.");
	findings->run = section_json(view, &(struct section){
		.table = { TABLE_ROWS(measures.run), .put = put_run, .whole = true },
	});
	measures_free(&measures);
	return 0;
}
