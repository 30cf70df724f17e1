// SPDX-License-Identifier: GPL-2.0
/* The analysis performance-snapshot: one page, and which analysis to run next. */
#include "report/analysis/loops_findings.h"
#include "report/analysis/overview.h"

#define MOST_STEPS 3

/* Percentages from which a step is worth taking. */
#define MUCH_IDLE	30
#define MUCH_SERIAL	50
#define MUCH_RUNTIME	15
#define MUCH_SCRIPT	50
#define MUCH_IN_LOOPS	25

struct next_step {
	bool applies;
	const char *analysis, *why;
};

/* Integer loops, and those that exit early, are mostly searches, which few would vectorize. */
static double percent_to_vectorize(const struct survey *survey)
{
	uint64_t amount = 0;

	array_for_each(loop, &survey->loops) {
		uint32_t causes = survey_causes(survey, loop);

		if (element_is_float(survey_body(survey, loop)->shape.element) && causes &&
		    !(causes & (CAUSE_BIT(CAUSE_EARLY_EXIT) | CAUSE_BIT(CAUSE_OUTER))))
			amount += loop->self;
	}
	return histogram_percent(amount, survey->whole);
}

static void describe_hotspot(const struct overview *overview, struct findings *findings)
{
	const struct metric_value *top = overview->tma.metrics.functions.items;
	struct view *view = overview->view;

	if (overview->tma.metrics.functions.count)
		findings_add(findings->found, "hotspot", "%s (%s) takes %.1f%% of the time%s.",
			     view_function_name(view, top->function),
			     profile_function_module(view->profile, top->function), top->percent,
			     top->on_core);
}

/* What keeps the CPUs from working comes first, and then what slows their work. */
static void describe_steps(struct overview *overview, struct findings *findings)
{
	const struct cpu_use *use = &overview->use;
	bool waits = use->idle_percent >= MUCH_IDLE;
	bool is_serial = use->nr_threads > 1 && use->nr_cpus > 1 &&
			 use->serial_percent >= MUCH_SERIAL;
	bool on_memory = overview_figure(overview, "memory_bound").over;
	bool in_scripts = use->script_percent >= MUCH_SCRIPT;
	const struct next_step steps[] = {
		{ waits, "threading", "The time goes to waiting, and it shows for what" },
		{ use->openmp_percent + use->mpi_percent >= MUCH_RUNTIME, "hpc-performance",
		  "Threads or ranks wait for each other, and it shows how the work is shared" },
		{ in_scripts, "hotspots", "The time is in scripts, and it shows their callers" },
		{ on_memory, "memory-access",
		  "The core waits for memory, and it shows which code misses the caches" },
		{ percent_to_vectorize(&overview->survey) >= MUCH_IN_LOOPS, "survey",
		  "Floating-point loops are scalar or narrow, and it shows why" },
		{ overview_figure(overview, "frontend_bound").over ||
		  overview_figure(overview, "bad_speculation").over ||
		  (overview_figure(overview, "backend_bound").over && !on_memory),
		  "uarch-exploration", "The core stalls, and it shows on what" },
		{ is_serial && !waits, "threading",
		  "One thread mostly works alone, and it shows what the others wait for" },
		{ !in_scripts, "hotspots", "It shows where the CPU time goes, with the callers" },
	};
	json_t *names = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(steps) && json_array_size(names) < MOST_STEPS; i++) {
		if (!steps[i].applies)
			continue;
		findings_add(findings->found, "next", "%s '-atype %s'. %s.",
			     json_array_size(names) ? "Then" : "Next, run", steps[i].analysis,
			     steps[i].why);
		json_array_append_new(names, json_string(steps[i].analysis));
	}
	json_object_set_new(json_array_get(findings->run, 0), "next", names);
}

int snapshot_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct overview __cleanup(overview_free) overview = {};

	if (overview_find(&overview, view, err))
		return -1;
	overview_describe(&overview, findings);
	survey_add_findings(&overview.survey, findings, 0);
	describe_hotspot(&overview, findings);
	describe_steps(&overview, findings);
	return 0;
}
