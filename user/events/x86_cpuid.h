/* SPDX-License-Identifier: GPL-2.0 */
/* The processor whose events are meant, and the types of core in it. */
#ifndef SEP_EVENTS_CORES_H
#define SEP_EVENTS_CORES_H

#include <stdbool.h>

#include "base/error.h"
#include "events/tables.h"

#define CORES_MAX 3

/* The bits that Intel's perfmon version 6 adds to an event select. */
#define SELECT_EQUAL	(UINT64_C(1) << 36)
#define SELECT_UMASK2	(UINT64_C(0xff) << 40)

struct core {
	const char *name;	/* such as "cpu_atom"; "" unless the CPU is hybrid */
	uint32_t pmu_type;	/* perf's number for it; 0 unless the CPU is hybrid */
	const struct event_table *table;	/* or NULL */
};

struct processor {
	char cpuid[48];		/* VENDOR-FAMILY-MODEL-STEPPING, the last two in hexadecimal */
	bool intel;
	bool pretended;
	struct core cores[CORES_MAX];
	unsigned int nr_cores;	/* at least 1 */
};

const struct processor *processor_get(void);

/* Makes processor_get() give another: VENDOR-FAMILY-MODEL[-STEPPING], or a table's name. */
int processor_pretend(const char *cpuid, struct error *err);

/* The name of its table, or NULL. */
const char *processor_model(void);

/* Why the processor has no table, as a sentence; NULL if it has one. */
const char *processor_lacks_table(void);

/* Reads a file of the core's perf PMU in sysfs, like read_text(). */
int core_read(const struct core *core, const char *file, char *text, size_t size);

/* Those bits of version 6 that are in @select, and that perf does not pass on to the core. */
uint64_t core_lacks_bits(const struct core *core, uint64_t select);

/* The perf PMU that counts on @cpu, such as "cpu_atom"; "" unless the CPU is hybrid. */
const char *core_of_cpu(unsigned int cpu);

#endif
