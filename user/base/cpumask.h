/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_CPUS_H
#define SEP_COLLECT_CPUS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CPUS_MAX 8192

struct cpus {
	uint64_t bits[CPUS_MAX / 64];
};

static inline bool cpus_has(const struct cpus *cpus, unsigned int cpu)
{
	return cpu < CPUS_MAX && cpus->bits[cpu / 64] >> (cpu % 64) & 1;
}

/* The first that is @from or above; CPUS_MAX if there is none. */
unsigned int cpus_next(const struct cpus *cpus, unsigned int from);

#define for_each_cpu(cpu, cpus)                                       \
	for (unsigned int cpu = cpus_next(cpus, 0); (cpu) < CPUS_MAX; \
	     (cpu) = cpus_next(cpus, (cpu) + 1))

unsigned int cpus_count(const struct cpus *cpus);

/* A list such as "0-3,8". */
bool cpus_parse(struct cpus *cpus, const char *text);

/* One of the kernel's lists: "present" or "online". */
void cpus_read(struct cpus *cpus, const char *list);

/* What -cpu-mask says: CPUs of this machine, one of them online. */
int cpus_choose(struct cpus *cpus, const char *text, struct error *err);

#endif
