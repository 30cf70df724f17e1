/* SPDX-License-Identifier: GPL-2.0 */
/* The types of core in a hybrid CPU. */
#ifndef SEP_EVENTS_CORES_H
#define SEP_EVENTS_CORES_H

/* The perf PMU that counts on @cpu, such as "cpu_atom"; "" unless the CPU is hybrid. */
const char *core_of_cpu(unsigned int cpu);

#endif
