/* SPDX-License-Identifier: GPL-2.0 */
/* How much of the machine a run used, and in what kind of code. */
#ifndef SEP_REPORT_ANALYSIS_CPU_USE_H
#define SEP_REPORT_ANALYSIS_CPU_USE_H

#include "report/context.h"

/* A figure that the file cannot give is NAN. Those of time need samples of a clock. */
struct cpu_use {
	double elapsed, cpu_time;	/* in seconds, without the pauses */
	double busy_cpus;
	size_t nr_cpus;			/* that were sampled, on all hosts */
	size_t nr_threads;		/* that had samples */
	/* Of @elapsed: one thread alone ran, outside OpenMP's runtime; no thread ran at all. */
	double serial_percent, idle_percent;
	/* Of the main event. The kernel's share includes what it did for the others. */
	double kernel_percent, script_percent, openmp_percent, mpi_percent;
};

int cpu_use_find(struct cpu_use *use, struct view *view, struct error *err);

#endif
