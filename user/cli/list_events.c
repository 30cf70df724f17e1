// SPDX-License-Identifier: GPL-2.0
/* sep -el */
#include <inttypes.h>
#include <strings.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/list_metrics.h"
#include "events/names.h"
#include "events/software.h"
#include "report/table.h"
#include "sys/tracefs.h"

#define COUNTERS_SIZE 48

/* An event on one type of core. Without @table it is generic, or needs no PMU. */
struct entry {
	const char *name, *core, *description;
	const struct table_event *table;
	uint32_t period;
	size_t order;
};

struct entries {
	const char *pattern;
	struct tracepoints tracepoints;
	struct metric_listing metrics;

	ARRAY(struct entry) list;
};

static void add(struct entries *entries, struct entry entry)
{
	entry.order = entries->list.count;
	if (listing_matches(entries->pattern, entry.name))
		*array_push(&entries->list) = entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->table && b->table ? strcasecmp(a->name, b->name) : 0) ?:
	       compare_u64(a->order, b->order);
}

static void find_entries(struct entries *entries)
{
	const struct processor *processor = processor_get();

	for (const struct software_event *event = software_events; event->names[0]; event++)
		for (size_t i = 0; i < ARRAY_SIZE(event->names) && event->names[i]; i++)
			add(entries, (struct entry){
				.name = event->names[i], .core = "",
				.period = event->kind != SEP_EVENT_CLOCK,
				.description = event->description,
			});
	for (const struct generic_event *generic = generic_events; generic->names[0]; generic++)
		for (size_t i = 0; i < ARRAY_SIZE(generic->names) && generic->names[i]; i++)
			add(entries, (struct entry){
				.name = generic->names[i], .core = "", .period = generic->period,
				.description = generic->description,
			});
	for (unsigned int type = 0; type < processor->nr_cores; type++) {
		const struct core *core = &processor->cores[type];

		for (size_t i = 0; core->table && i < core->table->count; i++) {
			const struct table_event *event = table_event(core->table, i);

			if (!generic_find(event_text(event->name)))
				add(entries, (struct entry){
					.name = event_text(event->name), .core = core->name,
					.description = event_text(event->details ?: event->brief),
					.table = event, .period = event->period,
				});
		}
	}
	array_sort(entries->list.items, entries->list.count, sizeof(struct entry), compare_entries);
}

static bool is_empty(const struct entries *entries)
{
	return !entries->list.count && !entries->metrics.metrics.count &&
	       !entries->metrics.groups.count;
}

/* They are this kernel's, so another CPU's listing has none. */
static void find_tracepoints(struct entries *entries)
{
	struct error why;
	int __autoclose tracefs = processor_get()->pretended ? -1 : tracefs_open(&why);

	if (tracefs >= 0)
		tracefs_list(tracefs, "*", "*", &entries->tracepoints);
	else if (!processor_get()->pretended && (!*entries->pattern || is_empty(entries)))
		log_info("no tracepoints are listed: %s", why.text);
	array_for_each(name, &entries->tracepoints)
		add(entries, (struct entry){
			.name = *name, .core = "", .period = 1, .description = "A tracepoint.",
		});
}

static void free_entries(struct entries *entries)
{
	tracepoints_free(&entries->tracepoints);
	metric_listing_free(&entries->metrics);
	free(entries->list.items);
}

/* Those that can count @event: "0,1,2,3" or "fixed". */
static const char *format_counters(char text[COUNTERS_SIZE], const struct table_event *event)
{
	size_t used = 0;

	if (event->flags & TABLE_FIXED)
		return "fixed";
	text[0] = '\0';
	for (int counter = 0; event->counters >> counter; counter++)
		if (event->counters >> counter & 1)
			used += (size_t)snprintf(text + used, COUNTERS_SIZE - used, "%s%d",
						 used ? "," : "", counter);
	return text;
}

static void put_code(struct table *table, const char *key, uint64_t code, bool known)
{
	char text[24] = "";

	if (known)
		snprintf(text, sizeof(text), "0x%" PRIx64, code);
	table_text(table, key, NULL, text);
}

static void put_entry(struct table *table, const void *row)
{
	static const struct table_event none;
	const struct entry *entry = row;
	const struct table_event *event = entry->table ?: &none;
	char counters[COUNTERS_SIZE];

	table_text(table, "name", NULL, entry->name);
	table_text(table, "core", NULL, entry->core);
	put_code(table, "config", event->config, entry->table);
	put_code(table, "config1", event->config1, entry->table);
	table_text(table, "counters", NULL, format_counters(counters, event));
	table_count(table, "period", NULL, entry->period);
	table_flag(table, "precise", event->flags & TABLE_PRECISE);
	table_flag(table, "precise_only", event->flags & TABLE_PRECISE_ONLY);
	table_flag(table, "data_address", event->flags & TABLE_ADDRESS);
	table_flag(table, "deprecated", event->flags & TABLE_DEPRECATED);
	table_text(table, "description", NULL, entry->description);
}

static void describe(const struct entry *entry, FILE *out)
{
	const struct table_event *event = entry->table;

	fprintf(out, "%s%s%s\n", entry->name, *entry->core ? "  on " : "", entry->core);
	if (*entry->description)
		grid_paragraph(out, "    %s", entry->description);
	if (event) {
		const char *counters = format_counters((char[COUNTERS_SIZE]) {}, event);

		fprintf(out, "    r%04" PRIx64, event->config);
		if (event->config1)
			fprintf(out, ", extra register %#" PRIx64, event->config1);
		fprintf(out, ", sa=%u%s%s%s%s%s\n", event->period,
			*counters ? ", counters " : "", counters,
			event->flags & TABLE_PRECISE_ONLY ? ", always precise" :
			event->flags & TABLE_PRECISE ? ", can be precise" : "",
			event->flags & TABLE_ADDRESS ? " with data address" : "",
			event->flags & TABLE_DEPRECATED ? ", deprecated" : "");
	}
	putc('\n', out);
}

/* One name a line, for grep. An event that not every type of core has says which do. */
static void write_names(const struct entry *entries, size_t count, FILE *out)
{
	for (size_t i = 0, end = 0; i < count; i = end) {
		while (end < count && !strcmp(entries[end].name, entries[i].name))
			end++;
		fputs(entries[i].name, out);
		if (entries[i].table && end - i < processor_get()->nr_cores)
			for (size_t at = i; at < end; at++)
				fprintf(out, "%s%s", at == i ? "  on " : ", ", entries[at].core);
		putc('\n', out);
	}
}

static int refuse_pattern(const struct entries *entries, struct error *err)
{
	const char *pattern = entries->pattern;
	char __autofree *nearest = event_nearest_names(pattern) ?:
				   metric_nearest_names(&entries->metrics.choice, pattern);

	return error_set(err, STATUS_FAILED,
			 "no event or metric of %s matches %s.%s%s%s 'sep -el' lists them all.",
			 processor_get()->cpuid, quoted(pattern), nearest ? " Did you mean " : "",
			 nearest ?: "", nearest ? "?" : "");
}

/* CSV has one table, so it has metrics only if no event matches. */
static void write_table(const struct entries *entries, struct view *view)
{
	struct table table = { .view = view, TABLE_ROWS(entries->list), .put = put_entry };

	if (view->format == VIEW_CSV && !entries->list.count) {
		metric_listing_write_csv(&entries->metrics, view);
		return;
	}
	if (view->format == VIEW_JSON) {
		table.head = json_pack("{s:o,s:s?}", "cpuid", json_of_text(processor_get()->cpuid),
				       "table", processor_model());
		metric_listing_add_json(&entries->metrics, view, table.head);
	}
	table_write(&table);
}

int events_list(struct view *view, const char *pattern, bool described, struct error *err)
{
	struct entries __cleanup(free_entries) entries = { .pattern = pattern };

	metric_listing_find(&entries.metrics, pattern);
	if (!metric_listing_is_alone(pattern)) {
		find_entries(&entries);
		find_tracepoints(&entries);
	}
	if (is_empty(&entries))
		return refuse_pattern(&entries, err);
	if (view->format != VIEW_TEXT) {
		write_table(&entries, view);
		return 0;
	}
	if (described)
		array_for_each(entry, &entries.list)
			describe(entry, view->out);
	else
		write_names(entries.list.items, entries.list.count, view->out);
	metric_listing_write_text(&entries.metrics, described, view->out);
	return 0;
}
