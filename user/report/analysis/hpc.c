// SPDX-License-Identifier: GPL-2.0
/* The analysis hpc-performance: CPU use, memory stalls, vectorization and the top loops. */
#include "base/text.h"
#include "report/analysis/loops_findings.h"
#include "report/analysis/overview.h"

#define TOP_LOOPS	5
#define LEAST_PERCENT	1

static void describe_loop(const struct survey *survey, const struct survey_loop *loop,
			  struct findings *findings)
{
	const struct shape *shape = &survey_body(survey, loop)->shape;
	char __autofree *label = survey_loop_label(survey, loop);

	label[0] = 'T';
	findings_add(findings->found, "vector_loop",
		     "%s takes %.1f%% of the time and has %u-bit vectors (%s).", label,
		     histogram_percent(loop->self, survey->whole), shape->vector_bits,
		     isa_name(shape->isa));
}

/* The survey speaks only of the loops that could do better, so the others are added here. */
static void describe_top_loops(const struct survey *survey, struct findings *findings)
{
	survey_add_findings(survey, findings, TOP_LOOPS);
	for (size_t i = 0; i < survey->ranking.count && i < TOP_LOOPS; i++) {
		const struct survey_loop *loop = &survey->loops.items[survey->ranking.items[i]];

		if (histogram_percent(loop->self, survey->whole) >= LEAST_PERCENT &&
		    survey_body(survey, loop)->shape.vector_bits && !survey_causes(survey, loop))
			describe_loop(survey, loop, findings);
	}
}

int hpc_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct overview __cleanup(overview_free) overview = {};

	if (overview_find(&overview, view, err))
		return -1;
	overview_describe(&overview, findings);
	describe_top_loops(&overview.survey, findings);
	findings_add(findings->found, "next", "'-report loops' has every loop%s.",
		     overview.use.mpi_percent > 0 ? ", and '-report ranks' compares the ranks" : "");
	return 0;
}
