// SPDX-License-Identifier: GPL-2.0
#include "events/x86_cpuid.h"

#include <cpuid.h>
#include <regex.h>
#include <stdio.h>
#include <strings.h>

#include "base/cpumask.h"
#include "base/text.h"
#include "base/util.h"

#define INTEL	"GenuineIntel"
#define AMD	"AuthenticAMD"

#define CPUID_HYBRID	(1U << 15)	/* in EDX of leaf 7 */

static const char *const hybrid_cores[CORES_MAX] = { "cpu_core", "cpu_atom", "cpu_lowpower" };
static struct processor processor;

int core_read(const struct core *core, const char *file, char *text, size_t size)
{
	char path[128];

	snprintf(path, sizeof(path), PERF_PMUS "%s/%s", *core->name ? core->name : "cpu", file);
	return read_text(path, text, size);
}

long core_read_number(const struct core *core, const char *file)
{
	char text[16];

	core_read(core, file, text, sizeof(text));
	return strtol(text, NULL, 10);
}

uint64_t core_lacks_bits(const struct core *core, uint64_t select)
{
	uint64_t lacking = processor.pretended ? 0 : select & (SELECT_EQUAL | SELECT_UMASK2);
	char format[64];

	if (lacking && core_read(core, "format/eq", format, sizeof(format)) > 0)
		lacking &= ~SELECT_EQUAL;
	if (lacking && core_read(core, "format/umask", format, sizeof(format)) > 0 &&
	    strstr(format, "40-47"))
		lacking &= ~SELECT_UMASK2;
	return lacking;
}

static void set_cpuid(const char *vendor, unsigned long family, unsigned long model,
		      unsigned long stepping)
{
	snprintf(processor.cpuid, sizeof(processor.cpuid), "%s-%lu-%lX-%lX", vendor, family, model,
		 stepping);
	snprintf(processor.no_table, sizeof(processor.no_table),
		 "This sep has no event table for %s.", processor.cpuid);
	processor.intel = !strcmp(vendor, INTEL);
}

static void identify(void)
{
	unsigned int vendor[4] = {}, eax, ebx, ecx, edx, family, model;

	__cpuid(0, eax, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, eax, ebx, ecx, edx);
	family = eax >> 8 & 0xf;
	model = (eax >> 4 & 0xf) | (family >= 6 ? eax >> 12 & 0xf0 : 0);
	set_cpuid((char *)vendor, family + (family == 0xf ? eax >> 20 & 0xff : 0), model,
		  eax & 0xf);
}

/* The first table for a CPU such as "GenuineIntel-6-55-4", or NULL. */
static const struct event_table *table_for_cpuid(const char *cpuid)
{
	for (size_t i = 0; i < event_data.nr_tables; i++) {
		const struct event_table *table = &event_data.tables[i];
		regex_t pattern;
		bool matches;

		if (strncmp(table->cpuids + 1, cpuid, strcspn(cpuid, "-")) != 0 ||
		    regcomp(&pattern, table->cpuids, REG_EXTENDED | REG_NOSUB))
			continue;
		matches = !regexec(&pattern, cpuid, 0, NULL, 0);
		regfree(&pattern);
		if (matches)
			return table;
	}
	return NULL;
}

/* The next table of the same model, or NULL. */
static const struct event_table *table_next_core(const struct event_table *table)
{
	const struct event_table *next = table + 1;

	if (next == event_data.tables + event_data.nr_tables)
		return NULL;
	return strcmp(next->model, table->model) ? NULL : next;
}

static void find_cores(const struct event_table *first)
{
	for (size_t i = 0; i < CORES_MAX; i++) {
		struct core core = { .name = hybrid_cores[i], .table = first };

		core.pmu_type = (uint32_t)core_read_number(&core, "type");
		if (!core.pmu_type)
			continue;
		while (core.table && *core.table->core && strcmp(core.table->core, core.name) != 0)
			core.table = table_next_core(core.table);
		processor.cores[processor.nr_cores++] = core;
	}
	/* With its small cores turned off, a hybrid model has one PMU, that of the first table. */
	if (!processor.nr_cores)
		processor.cores[processor.nr_cores++] = (struct core){ .name = "", .table = first };
}

/* A kernel that is older than a hybrid CPU gives all its cores one PMU, which no table fits. */
static void refuse_mixed_cores(void)
{
	unsigned int eax, ebx, ecx, edx;

	if (processor.cores[0].pmu_type || !processor.cores[0].table ||
	    !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(edx & CPUID_HYBRID))
		return;
	processor.cores[0].table = NULL;
	snprintf(processor.no_table, sizeof(processor.no_table),
		 "This kernel does not tell the CPU's types of core apart, so no event table fits.");
}

const struct processor *processor_get(void)
{
	if (!processor.nr_cores) {
		identify();
		find_cores(table_for_cpuid(processor.cpuid));
		refuse_mixed_cores();
	}
	return &processor;
}

static bool parse_cpuid(const char *text)
{
	size_t length = strcspn(text, "-"), count = 0;
	const char *vendor = NULL, *at = text + length;
	unsigned long numbers[3] = {};

	if (length == strlen(INTEL))
		vendor = !strncasecmp(text, INTEL, length) ? INTEL :
			 !strncasecmp(text, AMD, length) ? AMD : NULL;
	while (count < ARRAY_SIZE(numbers) && *at == '-') {
		char *end;

		numbers[count] = strtoul(at + 1, &end, count ? 16 : 10);
		if (end == at + 1 || numbers[count++] > 0xfff)
			return false;
		at = end;
	}
	if (!vendor || count < 2 || *at)
		return false;
	set_cpuid(vendor, numbers[0], numbers[1], numbers[2]);
	return true;
}

static const struct event_table *table_by_model(const char *name)
{
	for (size_t i = 0; i < event_data.nr_tables; i++)
		if (!strcasecmp(event_data.tables[i].model, name))
			return &event_data.tables[i];
	return NULL;
}

int processor_pretend(const char *cpuid, struct error *err)
{
	const struct event_table *table = table_by_model(cpuid);

	if (table) {
		snprintf(processor.cpuid, sizeof(processor.cpuid), "%s", table->model);
		processor.intel = strstr(table->cpuids, INTEL);
	} else if (parse_cpuid(cpuid)) {
		table = table_for_cpuid(processor.cpuid);
	} else {
		return error_set(err, STATUS_USAGE,
				 "bad CPU %s. -cpuid takes VENDOR-FAMILY-MODEL[-STEPPING], as in GenuineIntel-6-8F or AuthenticAMD-25-11, or a name from 'sep -pmu-types'.",
				 quoted(cpuid));
	}
	processor.pretended = true;
	processor.nr_cores = 0;
	do {
		const char *name = table ? table->core : "";
		uint32_t made_up_type = *name ? processor.nr_cores + 1 : 0;

		processor.cores[processor.nr_cores++] = (struct core){ name, made_up_type, table };
		table = table ? table_next_core(table) : NULL;
	} while (table && processor.nr_cores < CORES_MAX);
	return 0;
}

const char *processor_model(void)
{
	const struct event_table *table = processor_get()->cores[0].table;

	return table ? table->model : NULL;
}

const char *processor_lacks_table(void)
{
	if (processor_model())
		return NULL;
	if (!event_data.nr_tables)
		return "This sep was built without event tables: run scripts/setup and rebuild.";
	return processor.no_table;
}

uint64_t processor_raw_code(enum sep_generic_event event)
{
	static const struct { uint16_t intel, amd; } codes[] = {
		[SEP_GENERIC_CYCLES] = { 0x003c, 0x0076 },
		[SEP_GENERIC_INSTRUCTIONS] = { 0x00c0, 0x00c0 },
		[SEP_GENERIC_REF_CYCLES] = { 0, 0 },
		[SEP_GENERIC_BUS_CYCLES] = { 0x013c, 0 },
		[SEP_GENERIC_CACHE_REFERENCES] = { 0x4f2e, 0 },
		[SEP_GENERIC_CACHE_MISSES] = { 0x412e, 0 },
		[SEP_GENERIC_BRANCHES] = { 0x00c4, 0x00c2 },
		[SEP_GENERIC_BRANCH_MISSES] = { 0x00c5, 0x00c3 },
	};

	return processor_get()->intel ? codes[event].intel : codes[event].amd;
}

static struct core find_core_of(unsigned int cpu)
{
	const struct processor *own = processor_get();

	for (unsigned int i = 0; i < own->nr_cores && own->cores[i].pmu_type; i++) {
		struct cpumask cpus;
		char list[4096];

		if (core_read(&own->cores[i], "cpus", list, sizeof(list)) > 0 &&
		    cpumask_parse(&cpus, list) && cpumask_has(&cpus, cpu))
			return own->cores[i];
	}
	return (struct core){ .name = "" };
}

const char *core_of_cpu(unsigned int cpu)
{
	return find_core_of(cpu).name;
}

uint32_t core_type_of_cpu(unsigned int cpu)
{
	return find_core_of(cpu).pmu_type;
}
