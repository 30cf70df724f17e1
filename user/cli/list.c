// SPDX-License-Identifier: GPL-2.0
/* sep -el, -atypelist, -platform-info and -pmu-types */
#include "base/log.h"
#include "cli/commands.h"
#include "events/x86_platform.h"
#include "metrics/metrics.h"
#include "report/kinds.h"
#include "report/table.h"
#include "sys/host.h"

static int open_listing(const struct options *options, struct view *view, struct error *err)
{
	*view = (struct view){ .out = stdout, .limit_chosen = true };
	if (report_find_format(options->values[OPT_FORMAT], &view->format, err))
		return -1;
	return options->values[OPT_CPUID] ? processor_pretend(options->values[OPT_CPUID], err) : 0;
}

int command_event_list(const struct options *options, struct error *err)
{
	struct view view;

	if (open_listing(options, &view, err))
		return -1;
	if (processor_lacks_table())
		log_info("only the generic events and raw codes are known. %s",
			 processor_lacks_table());
	return events_list(&view, options->words.count ? options->words.items[0] : "",
			   options->names[OPT_DESCRIBE], err);
}

/* An analysis, and how much of it this CPU can do. */
struct analysis_row {
	const struct analysis *analysis;
	bool available;
	const char *limit;
	char aliases[64], events[8192];
};

static const char *limit_without_pmu(const struct analysis *analysis)
{
	if (analysis->essential)
		return "Not here: this machine has no PMU.";
	if (analysis->roles & ROLES_TOP_DOWN)
		return "No CPI, top-down levels or memory stalls here: this machine has no PMU.";
	if (analysis->roles & ROLE_BIT(ROLE_INSTRUCTIONS))
		return "No CPI here: this machine has no PMU.";
	return "";
}

static int fill_analysis_row(struct analysis_row *row, const struct analysis *analysis,
			     struct error *err)
{
	struct event_list list = {};
	uint32_t roles;

	*row = (struct analysis_row){ .analysis = analysis, .available = true, .limit = "" };
	if (analysis_add_events(analysis, 0, &list, &roles, err) ||
	    (analysis->kind == ANALYSIS_THREADING && events_add_wait(&list, err)))
		return -1;
	events_label(&list, row->events, sizeof(row->events));
	if (analysis->names[1])
		snprintf(row->aliases, sizeof(row->aliases), "%s,%s", analysis->names[1],
			 analysis->names[2]);
	if (events_count_hardware(&list) && !platform_has_pmu()) {
		row->available = !analysis->essential;
		row->limit = limit_without_pmu(analysis);
	} else if (analysis->essential && !(roles & analysis->essential)) {
		row->available = false;
		row->limit = processor_lacks_table() ?: "Not here: this CPU lacks the events.";
	} else if (analysis->roles & ~roles & ROLES_TOP_DOWN) {
		row->limit = "No top-down levels or memory stalls here: this CPU lacks the events.";
	} else if (analysis->roles & ~roles & ROLE_BIT(ROLE_ACCESSES)) {
		row->limit = "No latencies or addresses here: they need PEBS load latency.";
	}
	return 0;
}

static void put_analysis(struct table *table, const void *item)
{
	const struct analysis_row *row = item;
	const struct analysis *analysis = row->analysis ?: analyses;

	table_text(table, "name", NULL, analysis->names[0]);
	table_text(table, "aliases", NULL, row->aliases);
	table_flag(table, "available", row->available);
	table_text(table, "limit", NULL, row->limit);
	table_text(table, "events", NULL, row->events);
	table_text(table, "description", NULL, analysis->description);
}

static void print_analysis(const struct analysis_row *row)
{
	const struct analysis *analysis = row->analysis;

	fputs(analysis->names[0], stdout);
	if (analysis->names[1])
		printf(" (also %s, %s)", analysis->names[1], analysis->names[2]);
	putchar('\n');
	grid_paragraph(stdout, "    %s.", analysis->description);
	if (*row->limit)
		grid_paragraph(stdout, "    %s", row->limit);
}

int command_analysis_list(const struct options *options, struct error *err)
{
	__autofree ARRAY(struct analysis_row) rows = {};
	struct view view;

	if (open_listing(options, &view, err))
		return -1;
	for (const struct analysis *analysis = analyses; analysis->names[0]; analysis++)
		if (fill_analysis_row(array_push(&rows), analysis, err))
			return -1;
	if (view.format != VIEW_TEXT)
		table_write(&(struct table){ &view, TABLE_ROWS(rows), .put = put_analysis });
	else
		array_for_each(row, &rows)
			print_analysis(row);
	return 0;
}

static void put_pmu(struct table *table, const void *row)
{
	const struct core_pmu *pmu = row;
	const struct event_table *events = pmu->core ? pmu->core->table : NULL;

	table_text(table, "pmu", "PMU", pmu->core && *pmu->core->name ? pmu->core->name : "cpu");
	table_flag(table, "available", pmu->nr_general);
	table_text(table, NULL, "Present", pmu->nr_general ? "yes" : "no");
	table_number(table, "general_counters", "General", pmu->nr_general);
	table_number(table, "fixed_counters", "Fixed", pmu->nr_fixed);
	table_number(table, "max_precise", "Precise", pmu->max_precise);
	table_number(table, "branch_records", "Branches", pmu->nr_branches);
	table_number(table, "events", "Events", events ? events->count : 0);
	table_text(table, "model", "Table", events ? events->model : "");
	table_text(table, "cpus", "CPUs", pmu->cpus);
}

static struct section pmu_section(struct core_pmu pmus[CORES_MAX])
{
	const struct processor *processor = processor_get();

	for (unsigned int i = 0; i < processor->nr_cores; i++)
		platform_read_pmu(&pmus[i], &processor->cores[i]);
	return (struct section){ "pmus", "This machine's PMU", {
		.rows = pmus, .count = processor->nr_cores, .row_size = sizeof(*pmus),
		.put = put_pmu,
	} };
}

static void put_event_table(struct table *table, const void *row)
{
	const struct event_table *events = row;
	const char *pattern = events->cpuids ?: "^$";
	size_t length = strlen(pattern) - 2 - (strstr(pattern, "-.*$") ? 3 : 0);
	char __autofree *cpuids = xstrndup(pattern + 1, length);

	table_text(table, "model", "Table", events->model ?: "");
	table_text(table, "pmu", "PMU", events->core && *events->core ? events->core : "cpu");
	table_number(table, "events", "Events", events->count);
	table_text(table, "cpuids", "For", cpuids);
}

int command_pmu_types(const struct options *options, struct error *err)
{
	struct core_pmu pmus[CORES_MAX];
	struct section sections[2];
	struct view view;

	if (open_listing(options, &view, err))
		return -1;
	sections[0] = pmu_section(pmus);
	sections[1] = (struct section){ "tables", "Event tables, for -cpuid", {
		.rows = event_data.tables, .count = event_data.nr_tables,
		.row_size = sizeof(*event_data.tables), .put = put_event_table,
	} };
	if (processor_lacks_table())
		log_info("only the generic events and raw codes are known. %s",
			 processor_lacks_table());
	sections_write(&view, sections, ARRAY_SIZE(sections));
	return 0;
}

struct platform {
	struct host host;
	struct topology topology;
	unsigned int khz;
};

static void put_platform(struct table *table, const void *row)
{
	const struct platform *platform = row;

	table_text(table, "name", NULL, platform->host.cpu);
	table_text(table, "cpuid", NULL, processor_get()->cpuid);
	table_number(table, "nominal_mhz", NULL, platform->khz / 1000);
	table_number(table, "packages", NULL, platform->topology.packages);
	table_number(table, "cores", NULL, platform->topology.cores);
	table_number(table, "logical_cpus", NULL, platform->topology.cpus);
	table_flag(table, "virtual", platform->topology.virtual);
	table_text(table, "kernel", NULL, platform->host.names.release);
}

int command_platform(const struct options *options, struct error *err)
{
	struct platform platform = { .khz = platform_nominal_khz() };
	const struct topology *topology = &platform.topology;
	struct core_pmu pmus[CORES_MAX];
	struct section sections[] = {
		{ "processor", NULL, { TABLE_ROW(platform), .put = put_platform } },
		pmu_section(pmus),
	};
	struct view view;

	if (open_listing(options, &view, err))
		return -1;
	host_describe(&platform.host);
	platform_read_topology(&platform.topology);
	if (view.format == VIEW_TEXT) {
		grid_paragraph(stdout, "Processor:  %s", or_unknown(platform.host.cpu));
		grid_paragraph(stdout, "CPUID:      %s", processor_get()->cpuid);
		printf("Speed:      %u MHz, nominal\n", platform.khz / 1000);
		printf("Online:     %u package%s, %u core%s, %u logical CPU%s\n",
		       topology->packages, plural(topology->packages), topology->cores,
		       plural(topology->cores), topology->cpus, plural(topology->cpus));
		grid_paragraph(stdout, "Kernel:     Linux %s%s", platform.host.names.release,
			       topology->virtual ? ", in a virtual machine" : "");
		putchar('\n');
	}
	sections_write(&view, sections, ARRAY_SIZE(sections));
	return 0;
}
