/* SPDX-License-Identifier: GPL-2.0 */
/* A set of CPUs, and the lists such as "0-3,8" that name one. */
#ifndef SEP_BASE_CPUMASK_H
#define SEP_BASE_CPUMASK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CPUS_MAX 8192

struct cpumask {
	uint64_t bits[CPUS_MAX / 64];
};

static inline bool cpumask_has(const struct cpumask *cpus, unsigned int cpu)
{
	return cpu < CPUS_MAX && cpus->bits[cpu / 64] >> (cpu % 64) & 1;
}

/* The first that is @from or above; CPUS_MAX if there is none. */
unsigned int cpumask_next(const struct cpumask *cpus, unsigned int from);

#define for_each_cpu(cpu, cpus)                                       \
	for (unsigned int cpu = cpumask_next(cpus, 0); (cpu) < CPUS_MAX; \
	     (cpu) = cpumask_next(cpus, (cpu) + 1))

unsigned int cpumask_count(const struct cpumask *cpus);

/* A list such as "0-3,8". */
bool cpumask_parse(struct cpumask *cpus, const char *text);

/* One of the kernel's lists: "present" or "online". */
void cpumask_read(struct cpumask *cpus, const char *list);

/* What -cpu-mask says: CPUs of this machine, one of them online. */
int cpumask_choose(struct cpumask *cpus, const char *text, struct error *err);

#endif
