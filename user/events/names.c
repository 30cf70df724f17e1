// SPDX-License-Identifier: GPL-2.0
#include "events/names.h"

#include <inttypes.h>
#include <libiberty/safe-ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/nearest.h"
#include "base/text.h"
#include "base/util.h"
#include "events/software.h"
#include "sys/tracefs.h"

#define RAW_PERIOD	200003

const struct generic_event generic_events[] = {
	{ { "cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.CORE" },
	  SEP_GENERIC_CYCLES,
	  0,
	  "Core cycles while not halted." },
	{ { "instructions", "INST_RETIRED.ANY" },
	  SEP_GENERIC_INSTRUCTIONS,
	  0,
	  "Instructions retired." },
	{ { "ref-cycles", "CPU_CLK_UNHALTED.REF_TSC" },
	  SEP_GENERIC_REF_CYCLES,
	  0,
	  "Cycles at the nominal speed while not halted." },
	{ { "bus-cycles", "CPU_CLK_UNHALTED.REF_XCLK" },
	  SEP_GENERIC_BUS_CYCLES,
	  25003,
	  "Cycles of the base clock while not halted." },
	{ { "cache-references", "LONGEST_LAT_CACHE.REFERENCE" },
	  SEP_GENERIC_CACHE_REFERENCES,
	  100003,
	  "Requests to the last-level cache; on AMD, to the L2." },
	{ { "cache-misses", "LONGEST_LAT_CACHE.MISS" },
	  SEP_GENERIC_CACHE_MISSES,
	  100003,
	  "Misses of the last-level cache; on AMD, of the L2." },
	{ { "branches", "branch-instructions", "BR_INST_RETIRED.ALL_BRANCHES" },
	  SEP_GENERIC_BRANCHES,
	  400009,
	  "Branches retired." },
	{ { "branch-misses", "BR_MISP_RETIRED.ALL_BRANCHES" },
	  SEP_GENERIC_BRANCH_MISSES,
	  100003,
	  "Mispredicted branches retired." },
	{}
};

static const char *generic_spelling(const struct generic_event *generic, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(generic->names) && generic->names[i]; i++)
		if (!strcasecmp(generic->names[i], name))
			return generic->names[i];
	return NULL;
}

const struct generic_event *generic_find(const char *name)
{
	for (const struct generic_event *generic = generic_events; generic->names[0]; generic++)
		if (generic_spelling(generic, name))
			return generic;
	return NULL;
}

static int compare_name(const void *name, const void *index)
{
	return strcasecmp(name, event_text(event_data.events[*(const uint16_t *)index].name));
}

const struct table_event *table_find(const struct event_table *table, const char *name)
{
	const uint16_t *index = table ? bsearch(name, event_data.order + table->first, table->count,
						sizeof(*index), compare_name) : NULL;

	return index ? &event_data.events[*index] : NULL;
}

static void add_encoding(struct event *event, const struct sep_event *spec)
{
	*(event->spec.kind == SEP_EVENT_RAW ? &event->aliases[event->nr_aliases++] : &event->spec) =
		*spec;
}

static bool set_from_tables(struct event *event, const char *name)
{
	const struct processor *processor = processor_get();

	for (unsigned int i = 0; i < processor->nr_cores; i++) {
		const struct table_event *found = table_find(processor->cores[i].table, name);

		if (!found)
			continue;
		snprintf(event->name, sizeof(event->name), "%s", event_text(found->name));
		add_encoding(event, &(struct sep_event){
			.kind = SEP_EVENT_RAW,
			.flags = found->flags & TABLE_ADDRESS ? SEP_EVENT_MEMORY : 0,
			.config = found->config,
			.period = found->period,
			.config1 = found->config1,
			.pmu_type = processor->cores[i].pmu_type,
			.precise = found->flags & TABLE_PRECISE_ONLY ? EVENT_PRECISE : 0,
			.counters = found->counters,
		});
	}
	return event->spec.kind;
}

static void set_raw(struct event *event, uint64_t code, uint64_t period)
{
	const struct processor *processor = processor_get();

	for (unsigned int i = 0; i < processor->nr_cores; i++)
		add_encoding(event, &(struct sep_event){
			.kind = SEP_EVENT_RAW,
			.config = code,
			.period = period,
			.pmu_type = processor->cores[i].pmu_type,
		});
}

bool event_make_raw(struct event *event)
{
	const struct generic_event *generic = generic_find(event->name);
	uint64_t code = generic ? processor_raw_code(generic->config) : 0;

	if (code)
		set_raw(event, code, event->spec.period);
	return event->spec.kind == SEP_EVENT_RAW;
}

/* "r00c4", as perf writes it, or "0x00c4". */
static bool parse_raw(const char *name, uint64_t *code)
{
	char hex[32];

	if (*name == 'r' || *name == 'R')
		name += strncasecmp(name + 1, "0x", 2) ? 1 : 3;
	else if (!strncasecmp(name, "0x", 2))
		name += 2;
	else
		return false;
	return snprintf(hex, sizeof(hex), "0x%s", name) < (int)sizeof(hex) && parse_u64(hex, code);
}

char *event_nearest_names(const char *name)
{
	const struct processor *processor = processor_get();
	struct tracepoints __cleanup(tracepoints_free) tracepoints = {};
	struct nearest nearest = { .typed = name };
	int __autoclose tracefs = -1;
	struct error ignored;

	for (const struct software_event *event = software_events; event->names[0]; event++)
		nearest_consider(&nearest, event->names[0]);
	for (const struct generic_event *generic = generic_events; generic->names[0]; generic++)
		for (size_t i = 0; i < ARRAY_SIZE(generic->names) && generic->names[i]; i++)
			nearest_consider(&nearest, generic->names[i]);
	for (unsigned int core = 0; core < processor->nr_cores; core++) {
		const struct event_table *table = processor->cores[core].table;

		for (size_t i = 0; table && i < table->count; i++)
			nearest_consider(&nearest, event_text(table_event(table, i)->name));
	}
	tracefs = processor->pretended ? -1 : tracefs_open(&ignored);
	if (tracefs >= 0 && (!nearest.count || strchr(name, ':')))
		tracefs_list(tracefs, "*", "*", &tracepoints);
	array_for_each(tracepoint, &tracepoints)
		nearest_consider(&nearest, *tracepoint);
	return nearest_join(&nearest);
}

static const char *model_that_has(const char *name)
{
	for (size_t i = 0; i < event_data.nr_tables; i++)
		if (table_find(&event_data.tables[i], name))
			return event_data.tables[i].model;
	return NULL;
}

static int refuse_name(const char *name, struct error *err)
{
	char __autofree *nearest = event_nearest_names(name);
	const char *no_table = processor_lacks_table(), *other = model_that_has(name);

	error_set(err, STATUS_USAGE, "unknown event %s.", quoted(name));
	if (no_table)
		error_set(err, STATUS_USAGE, "%s %s", err->text, no_table);
	else if (other)
		error_set(err, STATUS_USAGE, "%s Other CPUs have it, such as %s, but this is %s.",
			  err->text, other, processor_model());
	if (nearest && !other)
		error_set(err, STATUS_USAGE, "%s Did you mean %s?", err->text, nearest);
	return error_set(err, STATUS_USAGE,
			 "%s 'sep -el' lists the names; a raw code is written like r00c4.",
			 err->text);
}

/* perf would clear the bits that a core lacks, and silently count another event. */
static int check_select(struct event *event, struct error *err)
{
	const struct processor *processor = processor_get();
	const struct sep_event *spec;
	uint64_t lacking = 0;

	event_for_each_encoding(spec, event)
		for (unsigned int i = 0; i < processor->nr_cores; i++)
			if (processor->cores[i].pmu_type == spec->pmu_type)
				lacking |= core_lacks_bits(&processor->cores[i], spec->config);
	if (!lacking)
		return 0;
	return error_set(err, STATUS_FAILED,
			 "%s needs the event select's %s, which came with Intel's perfmon version 6. This CPU or kernel does not offer it.",
			 quoted(event->name),
			 lacking & SELECT_EQUAL ? "EQ bit" : "second unit mask");
}

bool event_is_known(const char *name)
{
	uint64_t code;

	return software_find(name) || generic_find(name) || model_that_has(name) ||
	       parse_raw(name, &code);
}

int event_look_up(struct event *event, const char *name, struct error *err)
{
	uint64_t allowed = processor_get()->intel ? SELECT_RAW_INTEL : SELECT_RAW_AMD, code;
	const struct generic_event *generic = generic_find(name);
	const struct software_event *software = software_find(name);

	if (software) {
		software_set(event, software);
		return 0;
	}
	if (generic) {
		snprintf(event->name, sizeof(event->name), "%s", generic_spelling(generic, name));
		event->spec.kind = SEP_EVENT_GENERIC;
		event->spec.config = generic->config;
		event->spec.period = generic->period;
		return 0;
	}
	if (set_from_tables(event, name))
		return check_select(event, err);
	if (!parse_raw(name, &code))
		return refuse_name(name, err);
	if (code & ~allowed)
		return error_set(err, STATUS_USAGE,
				 "the raw event %s sets bits outside %#" PRIx64 " (event, unit mask, edge, invert and counter mask). Choose modes with :USR= and :OS=.",
				 quoted(name), allowed);
	snprintf(event->name, sizeof(event->name), "r%04" PRIx64, code);
	set_raw(event, code, RAW_PERIOD);
	return check_select(event, err);
}
