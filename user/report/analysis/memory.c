// SPDX-License-Identifier: GPL-2.0
/* The report memory: loads, stores and misses by function, and latency by data address. */
#include <inttypes.h>
#include <math.h>

#include "report/analysis/analysis.h"
#include "report/analysis/metric_values.h"
#include "report/kinds.h"

#define NAME		"memory-access"
#define TEXT_LINES	20	/* cache lines in text, without -limit */
#define HOT_LINE	10	/* percent of the latency */
#define ROLES_FILLS	(ROLE_BIT(ROLE_L1_FILLS) | ROLE_BIT(ROLE_DRAM_FILLS))

struct memory {
	struct metric_values metrics;
	struct accesses accesses;
};

static int memory_find(struct memory *memory, struct view *view, struct error *err)
{
	return metric_values_find(&memory->metrics, view, err) ?:
	       accesses_find(&memory->accesses, view->profile, err);
}

static void memory_free(struct memory *memory)
{
	metric_values_free(&memory->metrics);
	accesses_free(&memory->accesses);
}

static const char *title_if(const struct table *table, enum role role, const char *title)
{
	const struct memory *memory = table->context;

	if (role == ROLE_ACCESSES)
		return memory->accesses.all.count ? title : NULL;
	return memory->metrics.roles & ROLE_BIT(role) ? title : NULL;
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
		{ ROLE_L1_FILLS, "l1_fills", "L1 fills" },
		{ ROLE_DRAM_FILLS, "dram_fills", "DRAM fills" },
	};
	const struct memory *memory = table->context;
	const struct metric_value *metric = row;

	table_percent(table, "percent", "Cycles", metric->percent);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		/* Only a CPU that counts fills has those keys. */
		if (ROLE_BIT(columns[i].role) & ROLES_FILLS & ~memory->metrics.roles)
			continue;
		table_spread(table);
		table_metric(table, columns[i].key,
			     title_if(table, columns[i].role, columns[i].title),
			     metric->values[columns[i].role]);
	}
	put_accesses(table, &metric->accesses, false, false);
	table_core(table, metric->core ?: "");
}

static void put_function(struct table *table, const void *row)
{
	put_run(table, row);
	table_function(table, ((const struct metric_value *)row)->function);
}

static const char *mapping_name(const struct profile *profile, const struct access_range *range)
{
	if (!range->region)
		return range->address >= KERNEL_HALF ? "[kernel]" : "[unknown]";
	return or_unknown(profile->regions.items[range->region].name);
}

static void put_range(struct table *table, const struct access_range *range, bool line)
{
	const struct memory *memory = table->context;
	struct profile *profile = table->view->profile;
	bool full = !table_is_narrow(table);

	table_percent(table, "percent", "Percent",
		      access_percent(&range->sum, &memory->accesses.all));
	put_accesses(table, &range->sum, full || line, full);
	table_number(table, "threads", full || line ? "Threads" : NULL, range->thread.nr_members);
	table_number(table, "pid", "PID", profile->processes.items[range->process].pid);
	table_address(table, "address", "Address", range->address);
	table_text(table, "mapping", full || !line ? "Mapping" : NULL,
		   mapping_name(profile, range));
	table_text(table, "module", NULL, profile_function_module(profile, range->function.member));
	table_name(table, "function", "Mostly from",
		   profile_function_name(profile, range->function.member),
		   profile_is_script(profile, range->function.member));
}

static void put_mapping(struct table *table, const void *row)
{
	put_range(table, row, false);
}

static void put_line(struct table *table, const void *row)
{
	put_range(table, row, true);
}

static struct section run_section(struct memory *memory)
{
	return (struct section){
		"run", "The run",
		{ TABLE_ROWS(memory->metrics.run), .put = put_run, .context = memory,
		  .whole = true },
	};
}

static void write_memory(struct view *view, struct memory *memory)
{
	struct section sections[] = {
		run_section(memory),
		{ "functions", "By function",
		  { TABLE_ROWS(memory->metrics.functions), .put = put_function,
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
	return memory->metrics.roles & ROLES_MEMORY || memory->accesses.all.count;
}

int memory_write(struct view *view, struct error *err)
{
	struct memory __cleanup(memory_free) memory = {};

	if (memory_find(&memory, view, err))
		return -1;
	if (!has_anything(&memory))
		return findings_refuse(view, "loads, stores or misses", NAME, err);
	if (memory.accesses.lacks_lines)
		view_warn(view, "many_lines",
			  "only the heaviest %s cache lines are listed. For the rest, choose fewer processes with -rank or -process.",
			  with_commas(ACCESS_LINES_KEPT));
	write_memory(view, &memory);
	return 0;
}

static const struct miss {
	enum role role;
	const char *code, *function_code, *cache;
} misses[] = {
	{ ROLE_L1_MISSES, "l1_misses", "l1_function", "first-level" },
	{ ROLE_LLC_MISSES, "llc_misses", "llc_function", "last-level" },
	{ ROLE_L1_FILLS, "l1_fills", "l1_function", "first-level" },
	{ ROLE_DRAM_FILLS, "dram_fills", "llc_function", "last-level" },
};

static void describe_misses(struct view *view, struct findings *findings,
			    const struct metric_values *metrics, const struct miss *miss)
{
	bool with_stores = ROLE_BIT(miss->role) & ROLES_FILLS;
	const struct metric_value *worst = NULL;
	enum role role = miss->role;
	double sampled = 0;

	array_for_each(run, &metrics->run) {
		double ratio = metric_ratio(run, role, ROLE_LOADS);

		if (with_stores)
			ratio /= 1 + metric_ratio(run, ROLE_STORES, ROLE_LOADS);
		if (!isnan(ratio))
			findings_add(findings->found, miss->code,
				     "%.2f%% of the loads%s%s miss the %s cache.", 100 * ratio,
				     with_stores ? " and stores" : "", run->on_core, miss->cache);
	}
	array_for_each(row, &metrics->functions) {
		if (!(row->values[role] > 0))
			continue;
		sampled += row->values[role];
		if (!worst || row->values[role] > worst->values[role])
			worst = row;
	}
	if (worst && !(worst->undersampled & ROLE_BIT(role)))
		findings_add(findings->found, miss->function_code,
			     "%s (%s) has %.0f%% of the %s misses%s.",
			     view_function_name(view, worst->function),
			     profile_function_module(view->profile, worst->function),
			     100 * worst->values[role] / sampled, miss->cache, worst->on_core);
}

static void describe_uncounted(struct findings *findings, const struct metric_values *metrics)
{
	array_for_each(run, &metrics->run) {
		bool first = isnan(run->values[ROLE_L1_MISSES]);
		bool last = isnan(run->values[ROLE_LLC_MISSES]);

		if (run->percent > 0 && (first || last))
			findings_add(findings->missing, "no_load_misses",
				     "No event%s counted the loads that miss the %s apart from stores and prefetches.",
				     run->on_core, first && last ? "caches" :
				     first ? "first-level cache" : "last-level cache");
	}
}

static void describe_undersampling(struct findings *findings, const struct metric_values *metrics)
{
	array_for_each(run, &metrics->run) {
		if (run->percent > 0 && run->undersampled & ROLE_BIT(ROLE_LOADS))
			findings_add(findings->missing, "few_samples",
				     "There are too few samples of loads%s for a rate of misses. Run longer, add '-sam 0.1', or use -count.",
				     run->on_core);
	}
}

static void describe_addresses(struct view *view, struct findings *findings,
			       const struct accesses *accesses)
{
	const struct access_range *mapping = accesses->mappings.items;
	const struct access_range *line = accesses->lines.items;

	findings_add(findings->found, "mapping",
		     "%.0f%% of the sampled %s in %s at %#" PRIx64 ", mostly from %s.",
		     access_percent(&mapping->sum, &accesses->all),
		     accesses->all.latency ? "latency is" : "accesses are",
		     mapping_name(view->profile, mapping), mapping->address,
		     view_function_name(view, mapping->function.member));
	if (line->thread.nr_members > 1 && line->sum.count >= METRIC_FEW_SAMPLES &&
	    access_percent(&line->sum, &accesses->all) >= HOT_LINE)
		findings_add(findings->found, "shared_line",
			     "%.0f%% is on the one cache line %#" PRIx64 ", which %u threads use: see whether they need to share it.",
			     access_percent(&line->sum, &accesses->all), line->address,
			     line->thread.nr_members);
}

static void describe_no_addresses(struct view *view, struct findings *findings)
{
	const struct profile *profile = view->profile;
	const char *why = "they need Intel's PEBS and the shared or driverless engine.";

	if (counts_only(profile))
		why = "-count takes no samples.";
	array_for_each(event, &profile->events)
		if (event->flags & SEP_EVENT_MEMORY)
			why = "the precise event took no samples. Run longer, or add '-sam 0.1'.";
	findings_add(findings->missing, "no_addresses",
		     "There are no latencies or data addresses: %s", why);
}

int memory_findings(struct view *view, struct findings *findings, struct error *err)
{
	struct memory __cleanup(memory_free) memory = {};

	if (memory_find(&memory, view, err))
		return -1;
	if (has_anything(&memory)) {
		describe_undersampling(findings, &memory.metrics);
		for (size_t i = 0; i < ARRAY_SIZE(misses); i++)
			describe_misses(view, findings, &memory.metrics, &misses[i]);
		describe_uncounted(findings, &memory.metrics);
		if (memory.accesses.all.count)
			describe_addresses(view, findings, &memory.accesses);
		else
			describe_no_addresses(view, findings);
		findings_add(findings->found, "next", "'-report memory' has the tables.");
	} else {
		findings_lacking(view, findings, "no_memory_events",
				 "There are no loads, stores or misses.", NAME);
	}
	findings->run = table_rows_json(view, run_section(&memory).table);
	return 0;
}
