/* SPDX-License-Identifier: GPL-2.0 */
/* The processor whose events are meant, and the types of core in it. */
#ifndef SEP_EVENTS_X86_CPUID_H
#define SEP_EVENTS_X86_CPUID_H

#include <stdbool.h>

#include "base/error.h"
#include "events/tables.h"
#include "uapi/sepdrv.h"

#define CORES_MAX 3

#define PERF_PMUS "/sys/bus/event_source/devices/"

/* Fields of an event select. AMD has four more bits of event than Intel. */
#define SELECT_EVENT	UINT64_C(0xf000000ff)
#define SELECT_UMASK	(UINT64_C(0xff) << 8)
#define SELECT_EDGE	(UINT64_C(1) << 18)
#define SELECT_ANY	(UINT64_C(1) << 21)	/* counts for both threads of a core */
#define SELECT_INVERT	(UINT64_C(1) << 23)
#define SELECT_CMASK	(UINT64_C(0xff) << 24)
/* These two came with Intel's perfmon version 6. */
#define SELECT_EQUAL	(UINT64_C(1) << 36)
#define SELECT_UMASK2	(UINT64_C(0xff) << 40)

/* What a raw event may set: event, unit mask, edge, invert and counter mask. */
#define SELECT_RAW_INTEL	(UINT64_C(0xff84ffff) | SELECT_EQUAL | SELECT_UMASK2)
#define SELECT_RAW_AMD		UINT64_C(0xfff84ffff)

#define SELECT_LOAD_LATENCY	0x01cd
#define SELECT_LOADS_AUX	0x8203

struct core {
	const char *name;	/* such as "cpu_atom"; "" unless the CPU is hybrid */
	uint32_t pmu_type;	/* perf's number for it; 0 unless the CPU is hybrid */
	const struct event_table *table;	/* or NULL */
};

struct processor {
	char cpuid[48];		/* VENDOR-FAMILY-MODEL-STEPPING, the last two in hexadecimal */
	bool intel;
	bool pretended;
	char no_table[96];	/* for processor_lacks_table() */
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

/* The raw code of a generic event, or 0 if it has none that can take a counter mask. */
uint64_t processor_raw_code(enum sep_generic_event event);

/* Reads a file of the core's perf PMU in sysfs, like read_text(). */
int core_read(const struct core *core, const char *file, char *text, size_t size);
/* 0 if it is not there. */
long core_read_number(const struct core *core, const char *file);

/* Those bits of version 6 that are in @select, and that perf does not pass on to the core. */
uint64_t core_lacks_bits(const struct core *core, uint64_t select);

/* The perf PMU that counts on @cpu, such as "cpu_atom"; "" unless the CPU is hybrid. */
const char *core_of_cpu(unsigned int cpu);
/* That PMU's type, or likewise 0. */
uint32_t core_type_of_cpu(unsigned int cpu);

#endif
