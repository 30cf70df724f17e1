// SPDX-License-Identifier: GPL-2.0
/* Loads, stores and misses by function, and latency by the data's place. */
#include <inttypes.h>
#include <math.h>

#include "analysis/analysis.h"
#include "analysis/findings.h"
#include "analysis/measures.h"

#define NAME		"memory-access"
#define TEXT_LINES	20	/* cache lines in text, without -limit */
#define HOT_LINE	10	/* percent of the latency */

struct memory {
	struct measures measures;
	struct accesses accesses;
};

static int memory_find(struct memory *memory, struct view *view, struct error *err)
{
	if (measures_find(&memory->measures, view, err))
		return -1;
	if (!accesses_find(&memory->accesses, view->profile, err))
		return 0;
	measures_free(&memory->measures);
	return -1;
}

static void memory_free(struct memory *memory)
{
	measures_free(&memory->measures);
	accesses_free(&memory->accesses);
}

static const char *title_if(const struct table *table, enum role role, const char *title)
{
	const struct memory *memory = table->context;

	if (role == ROLE_ACCESSES)
		return memory->accesses.all.count ? title : NULL;
	return memory->measures.roles & ROLE_BIT(role) ? title : NULL;
}

static void put_accesses(struct table *table, const struct access_sum *sum, bool with_count,
			 bool with_sources)
{
	static const char *const keys[NR_SOURCES] = {
		"from_l1", "from_l2", "from_l3", "from_dram", "from_other",
	};
	static const char *const titles[NR_SOURCES] = { "L1", "L2", "L3", "DRAM" };

	table_count(table, "accesses", with_count ? "Samples" : NULL, sum->count);
	table_real(table, "mean_latency", title_if(table, ROLE_ACCESSES, "Latency"),
		   access_mean_latency(sum), 1, "");
	for (int source = 0; source < NR_SOURCES; source++)
		table_count(table, keys[source], with_sources ? titles[source] : NULL,
			    sum->sources[source]);
}

static void put_run(struct table *table, const void *row)
{
	static const struct {
		enum role role;
		const char *key, *title;
	} columns[] = {
		{ ROLE_LOADS, "loads", "Loads" },
		{ ROLE_STORES, "stores", "Stores" },
		{ ROLE_L1_MISSES, "l1_misses", "L1 misses" },
		{ ROLE_LLC_MISSES, "llc_misses", "LLC misses" },
	};
	const struct measure *measure = row;

	table_percent(table, "percent", "Cycles", measure->percent);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		table_spread(table);
		table_measure(table, columns[i].key,
			      title_if(table, columns[i].role, columns[i].title),
			      measure->values[columns[i].role]);
	}
	put_accesses(table, &measure->accesses, false, false);
	table_core(table, measure->core ?: "");
}

static void put_function(struct table *table, const void *row)
{
	put_run(table, row);
	table_function(table, ((const struct measure *)row)->function);
}

static const char *mapping_name(const struct profile *profile, const struct access_place *place)
{
	if (!place->region)
		return place->address >= KERNEL_HALF ? "[kernel]" : "[unknown]";
	return or_unknown(profile->regions.items[place->region].name);
}

static void put_place(struct table *table, const struct access_place *place, bool line)
{
	const struct memory *memory = table->context;
	struct profile *profile = table->view->profile;
	bool full = !table_is_narrow(table);

	table_percent(table, "percent", "Percent",
		      access_percent(&place->sum, &memory->accesses.all));
	put_accesses(table, &place->sum, full || line, full);
	table_number(table, "threads", full || line ? "Threads" : NULL, place->thread.nr_members);
	table_number(table, "pid", "PID", profile->processes.items[place->process].pid);
	table_address(table, "address", "Address", place->address);
	table_text(table, "mapping", full || !line ? "Mapping" : NULL,
		   mapping_name(profile, place));
	table_text(table, "module", NULL, profile_function_module(profile, place->function.member));
	table_name(table, "function", "Mostly from",
		   profile_function_name(profile, place->function.member));
}

static void put_mapping(struct table *table, const void *row)
{
	put_place(table, row, false);
}

static void put_line(struct table *table, const void *row)
{
	put_place(table, row, true);
}

static struct section run_section(struct memory *memory)
{
	return (struct section){
		"run", "The run",
		{ TABLE_ROWS(memory->measures.run), .put = put_run, .context = memory,
		  .whole = true },
	};
}

static void write_memory(struct view *view, struct memory *memory)
{
	struct section sections[] = {
		run_section(memory),
		{ "functions", "By function",
		  { TABLE_ROWS(memory->measures.functions), .put = put_function,
		    .context = memory } },
		{ "mappings", "Latency by mapping",
		  { TABLE_ROWS(memory->accesses.mappings), .put = put_mapping,
		    .context = memory } },
		{ "lines", "Latency by cache line",
		  { TABLE_ROWS(memory->accesses.lines), .put = put_line, .context = memory } },
	};
	size_t all = memory->accesses.lines.count;
	bool shorten = view->format == VIEW_TEXT && !view->limit_chosen && all > TEXT_LINES;

	if (shorten) {
		sections[3].table.count = TEXT_LINES;
		sections[3].table.whole = true;
	}
	sections_write(view, sections, ARRAY_SIZE(sections));
	if (shorten)
		fprintf(view->out, "%s more: -limit 0 shows all.\n", with_commas(all - TEXT_LINES));
}

static bool has_anything(const struct memory *memory)
{
	return memory->measures.roles & ROLES_MEMORY || memory->accesses.all.count;
}

int memory_write(struct view *view, struct error *err)
{
	struct memory memory;
	int failed = 0;

	if (memory_find(&memory, view, err))
		return -1;
	if (has_anything(&memory))
		write_memory(view, &memory);
	else
		failed = findings_refuse(view, "loads, stores or misses", NAME, err);
	memory_free(&memory);
	return failed;
}

static void describe_misses(struct view *view, struct findings *findings,
			    const struct measures *measures, enum role role, const char *cache)
{
	const struct measure *worst = NULL;
	double sampled = 0;

	for (size_t i = 0; i < measures->run.count; i++) {
		double ratio = measure_ratio(&measures->run.items[i], role, ROLE_LOADS);

		if (!isnan(ratio))
			findings_add(findings->found,
				     role == ROLE_L1_MISSES ? "l1_misses" : "llc_misses",
				     "%.2f%% of the loads%s miss the %s cache.", 100 * ratio,
				     measure_on_core(&measures->run.items[i]), cache);
	}
	for (size_t i = 0; i < measures->functions.count; i++) {
		const struct measure *row = &measures->functions.items[i];

		if (!(row->values[role] > 0))
			continue;
		sampled += row->values[role];
		if (!worst || row->values[role] > worst->values[role])
			worst = row;
	}
	if (worst && !(worst->scarce & ROLE_BIT(role)))
		findings_add(findings->found,
			     role == ROLE_L1_MISSES ? "l1_function" : "llc_function",
			     "%s (%s) has %.0f%% of the %s misses%s.",
			     profile_function_name(view->profile, worst->function),
			     profile_function_module(view->profile, worst->function),
			     100 * worst->values[role] / sampled, cache, measure_on_core(worst));
}

static void describe_scarcity(struct findings *findings, const struct measures *measures)
{
	for (size_t i = 0; i < measures->run.count; i++) {
		const struct measure *run = &measures->run.items[i];

		if (run->percent > 0 && run->scarce & ROLE_BIT(ROLE_LOADS))
			findings_add(findings->missing, "few_samples",
				     "There are too few samples of loads%s for a rate of misses. Run longer, add '-sam 0.1', or use -count.",
				     measure_on_core(run));
	}
}

static void describe_places(struct view *view, struct findings *findings,
			    const struct accesses *accesses)
{
	const struct access_place *mapping = accesses->mappings.items;
	const struct access_place *line = accesses->lines.items;

	findings_add(findings->found, "mapping",
		     "%.0f%% of the sampled %s in %s at %#" PRIx64 ", mostly from %s.",
		     access_percent(&mapping->sum, &accesses->all),
		     accesses->all.latency ? "latency is" : "accesses are",
		     mapping_name(view->profile, mapping), mapping->address,
		     profile_function_name(view->profile, mapping->function.member));
	if (line->thread.nr_members > 1 && line->sum.count >= MEASURE_FEW_SAMPLES &&
	    access_percent(&line->sum, &accesses->all) >= HOT_LINE)
		findings_add(findings->found, "shared_line",
			     "%.0f%% is on the one cache line %#" PRIx64 ", which %u threads use: see whether they need to share it.",
			     access_percent(&line->sum, &accesses->all), line->address,
			     line->thread.nr_members);
}

static void describe_no_places(struct view *view, struct findings *findings)
{
	const struct profile *profile = view->profile;
	const char *why = "they need Intel's PEBS and the shared or driverless engine.";

	if (counts_only(profile))
		why = "-count takes no samples.";
	for (size_t i = 0; i < profile->events.count; i++)
		if (profile->events.items[i].flags & SEP_EVENT_MEMORY)
			why = "the precise event took no samples. Run longer, or add '-sam 0.1'.";
	findings_add(findings->missing, "no_addresses",
		     "There are no latencies or data addresses: %s", why);
}

int memory_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct memory memory;
	struct section run;

	if (memory_find(&memory, view, err))
		return -1;
	if (has_anything(&memory)) {
		describe_scarcity(findings, &memory.measures);
		describe_misses(view, findings, &memory.measures, ROLE_L1_MISSES, "first-level");
		describe_misses(view, findings, &memory.measures, ROLE_LLC_MISSES, "last-level");
		if (memory.accesses.all.count)
			describe_places(view, findings, &memory.accesses);
		else
			describe_no_places(view, findings);
		findings_add(findings->found, "next", "'-report memory' has the tables.");
	} else {
		char *why = findings_why_lacking(view->profile, NAME);

		findings_add(findings->missing, "no_memory_events",
			     "There are no loads, stores or misses. %s", why);
		free(why);
	}
	run = run_section(&memory);
	findings->run = section_json(view, &run);
	memory_free(&memory);
	return 0;
}
