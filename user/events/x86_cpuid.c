// SPDX-License-Identifier: GPL-2.0
#include "events/cores.h"

#include <cpuid.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/cpus.h"

#define INTEL	"GenuineIntel"
#define AMD	"AuthenticAMD"

static const char *const hybrid_cores[CORES_MAX] = { "cpu_core", "cpu_atom", "cpu_lowpower" };
static struct processor processor;

int core_read(const struct core *core, const char *file, char *text, size_t size)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/%s",
		 *core->name ? core->name : "cpu", file);
	return read_text(path, text, size);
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

static void find_cores(const struct event_table *first)
{
	for (size_t i = 0; i < CORES_MAX; i++) {
		struct core core = { .name = hybrid_cores[i], .table = first };
		char type[16];

		if (core_read(&core, "type", type, sizeof(type)) <= 0)
			continue;
		core.pmu_type = (uint32_t)strtoul(type, NULL, 10);
		while (core.table && *core.table->core && strcmp(core.table->core, core.name) != 0)
			core.table = table_next_core(core.table);
		processor.cores[processor.nr_cores++] = core;
	}
	/* With its small cores turned off, a hybrid model has one PMU, that of the first table. */
	if (!processor.nr_cores)
		processor.cores[processor.nr_cores++] = (struct core){ .name = "", .table = first };
}

const struct processor *processor_get(void)
{
	if (!processor.nr_cores) {
		identify();
		find_cores(table_for_cpuid(processor.cpuid));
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
	static char text[160];

	if (processor_model())
		return NULL;
	if (!event_data.nr_tables)
		return "This sep was built without event tables: run scripts/setup and rebuild.";
	snprintf(text, sizeof(text), "This sep has no event table for %s.", processor.cpuid);
	return text;
}

const char *core_of_cpu(unsigned int cpu)
{
	const struct processor *own = processor_get();

	for (unsigned int i = 0; i < own->nr_cores && own->cores[i].pmu_type; i++) {
		struct cpus cpus;
		char list[4096];

		if (core_read(&own->cores[i], "cpus", list, sizeof(list)) > 0 &&
		    cpus_parse(&cpus, list) && cpus_has(&cpus, cpu))
			return own->cores[i].name;
	}
	return "";
}
