// SPDX-License-Identifier: GPL-2.0
#include "report/analysis/overview.h"

#include <math.h>

#include "base/text.h"
#include "report/analysis/loops_findings.h"
#include "report/analysis/tma.h"

#define LEAST_PERCENT	5	/* that is worth a phrase */

static const char *const slot_keys[] = {
	"retiring", "frontend_bound", "bad_speculation", "backend_bound", "memory_bound",
	"dram_bound",
};

int overview_find(struct overview *overview, struct view *view, struct error *err)
{
	*overview = (struct overview){ .view = view };
	if (cpu_use_find(&overview->use, view, err) ||
	    tma_values_find(&overview->tma, view, err) || survey_find(&overview->survey, view, err))
		return -1;
	array_for_each(run, &overview->tma.metrics.run)
		if (!overview->run || run->percent > overview->run->percent)
			overview->run = run;
	return 0;
}

void overview_free(struct overview *overview)
{
	tma_values_free(&overview->tma);
	survey_free(&overview->survey);
}

struct tma_figure overview_figure(struct overview *overview, const char *name)
{
	return overview->run ? tma_figure_named(&overview->tma, overview->run, name) :
			       (struct tma_figure){ .value = NAN };
}

static double find_cpi(const struct overview *overview)
{
	return overview->run ? metric_ratio(overview->run, ROLE_CYCLES, ROLE_INSTRUCTIONS) : NAN;
}

static void describe_time(const struct cpu_use *use, struct findings *findings)
{
	char __autofree *text = NULL;

	if (isnan(use->busy_cpus)) {
		findings_add(findings->missing, "no_cpu_use",
			     "There is no CPU use: that takes samples of cpu-clock, which a filter or -ec has left out.");
		return;
	}
	text_append(&text, "", "In %.2f s, %s thread%s took %.2f s of CPU time: %.2f of %s CPU%s.",
		    use->elapsed, with_commas(use->nr_threads), plural(use->nr_threads),
		    use->cpu_time, use->busy_cpus, with_commas(use->nr_cpus), plural(use->nr_cpus));
	if (use->nr_threads > 1 && use->serial_percent >= LEAST_PERCENT)
		text_append(&text, " ", "For %.0f%% of the time one thread worked alone.",
			    use->serial_percent);
	if (use->idle_percent >= LEAST_PERCENT)
		text_append(&text, " ", "For %.0f%% of the time no thread ran.", use->idle_percent);
	findings_add(findings->found, "cpu_use", "%s", text);
}

static void describe_code(const struct cpu_use *use, struct findings *findings)
{
	const struct {
		double percent;
		const char *where;
	} parts[] = {
		{ use->mpi_percent, "MPI" },
		{ use->openmp_percent, "OpenMP's runtime, which mostly waits for other threads" },
		{ use->script_percent, "Python, Java or JavaScript" },
		{ use->kernel_percent, "the kernel" },
	};
	char __autofree *text = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].percent >= LEAST_PERCENT)
			text_append(&text, "; ", "%.1f%% is in %s", parts[i].percent,
				    parts[i].where);
	if (text)
		findings_add(findings->found, "code", "Of the CPU time, %s.", text);
}

static void describe_memory(struct overview *overview, struct findings *findings)
{
	double memory = overview_figure(overview, "memory_bound").value;
	double dram = overview_figure(overview, "dram_bound").value;
	char __autofree *more = isnan(dram) ? NULL :
				xasprintf(" Loads from DRAM stall %.1f%% of the cycles.", dram);

	if (isnan(memory))
		findings_add(findings->missing, "no_memory_stalls",
			     "There are no memory stalls: this CPU has no formula for them, or the run was too short to count them.");
	else
		findings_add(findings->found, "memory_stalls", "%.1f%% of the slots wait for memory%s.%s",
			     memory, overview->run->on_core, more ?: "");
}

static void describe_core(struct overview *overview, struct findings *findings)
{
	const char *analysis = overview->view->profile->run.analysis;
	double cpi = find_cpi(overview);

	if (!isnan(cpi))
		findings_add(findings->found, "cpi", "The CPI is %.2f%s.", cpi,
			     overview->run->on_core);
	if (!tma_values_have_tree(&overview->tma)) {
		findings_lacking(overview->view, findings, "no_top_down", isnan(cpi) ?
				 "There are no CPI, top-down levels or memory stalls." :
				 "There are no top-down levels or memory stalls.", analysis);
	} else if (!overview->run || !tma_describe_slots(findings, &overview->tma, overview->run)) {
		findings_add(findings->missing, "not_counted",
			     "The top-down events counted too little. A longer run gives them, and the memory stalls.");
	} else if (overview_figure(overview, "backend_bound").value >= LEAST_PERCENT) {
		describe_memory(overview, findings);
	}
}

static void put_run(struct table *table, const void *row)
{
	struct overview *overview = table->context;
	const struct cpu_use *use = row;

	table_real(table, "elapsed", NULL, use->elapsed, 6, "");
	table_real(table, "cpu_time", NULL, use->cpu_time, 6, "");
	table_real(table, "busy_cpus", NULL, use->busy_cpus, 2, "");
	table_count(table, "cpus", NULL, use->nr_cpus);
	table_count(table, "threads", NULL, use->nr_threads);
	table_percent(table, "serial_percent", NULL, use->serial_percent);
	table_percent(table, "idle_percent", NULL, use->idle_percent);
	table_percent(table, "kernel_percent", NULL, use->kernel_percent);
	table_percent(table, "script_percent", NULL, use->script_percent);
	table_percent(table, "openmp_percent", NULL, use->openmp_percent);
	table_percent(table, "mpi_percent", NULL, use->mpi_percent);
	table_core(table, overview->run ? overview->run->core : "");
	table_real(table, "cpi", NULL, find_cpi(overview), 3, "");
	for (size_t i = 0; i < ARRAY_SIZE(slot_keys); i++)
		table_percent(table, slot_keys[i], NULL,
			      overview_figure(overview, slot_keys[i]).value);
}

void overview_describe(struct overview *overview, struct findings *findings)
{
	describe_time(&overview->use, findings);
	describe_code(&overview->use, findings);
	describe_core(overview, findings);
	findings->run = table_rows_json(overview->view, (struct table){
		TABLE_ROW(overview->use), .put = put_run, .context = overview, .whole = true,
	});
	json_object_update_new(json_array_get(findings->run, 0), survey_shares(&overview->survey));
}
