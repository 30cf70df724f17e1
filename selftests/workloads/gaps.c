// SPDX-License-Identifier: GPL-2.0
/*
 * gaps DEPTH|deep [model]: what an interrupt costs.
 *
 * Spins on the time stamp counter below DEPTH calls, and sees each interrupt as a gap. Prints
 * the median gap in nanoseconds, and with "model" the lab PMU's register accesses and interrupts.
 * "deep" spins below the calls of deep.h, after it has spun there briefly and given a collector
 * the time to learn that code.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../lab/model/stats.h"
#include "deep.h"

#define NO_MODEL	(-2)
#define NR_GAPS		400
#define WARM_UP_GAPS	20
#define WARM_UP_PAUSE	1	/* seconds */
#define LEAST_GAP	200
#define PADDING		25	/* iterations between readings, which are slow to emulate */

static uint64_t gaps[NR_GAPS];
static uint64_t iteration;	/* the length of an undisturbed one */

static uint64_t statistic(int msr, enum pmu_stat which)
{
	uint64_t value = 0;

	if (msr != NO_MODEL &&
	    pread(msr, &value, sizeof(value), PMU_STAT_MSR + which) != sizeof(value)) {
		perror("gaps: reading the PMU model (is the msr module loaded?)");
		exit(1);
	}
	return value;
}

static __attribute__((noinline)) void spin(long nr_gaps)
{
	uint64_t before = __builtin_ia32_rdtsc(), usual = 0;

#ifndef UNFRAMED
	/* Without this a leaf function gets no frame. */
	__asm__ volatile("" : : "r" (__builtin_frame_address(0)));
#endif
	for (long count = 0; count < nr_gaps;) {
		uint64_t now;

		for (int i = 0; i < PADDING; i++)
			__asm__ volatile("");
		now = __builtin_ia32_rdtsc();
		if (now - before > LEAST_GAP)
			gaps[count++] = now - before;
		else
			usual = now - before;
		before = now;
	}
	iteration = usual;
}

static __attribute__((noinline)) void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		spin(NR_GAPS);
	__asm__ volatile("");
}

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double nanoseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
	int msr = argc > 2 ? open("/dev/cpu/0/msr", O_RDONLY) : NO_MODEL;
	long depth = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	int deep = argc > 1 && strcmp(argv[1], "deep") == 0;
	uint64_t accesses, interrupts, first, median;
	double began, tick;

	if (deep) {
		call_deep(spin, WARM_UP_GAPS);
		sleep(WARM_UP_PAUSE);
	}
	accesses = statistic(msr, PMU_STAT_ACCESSES);
	interrupts = statistic(msr, PMU_STAT_INTERRUPTS);
	began = nanoseconds();
	first = __builtin_ia32_rdtsc();
	if (deep)
		call_deep(spin, NR_GAPS);
	else
		descend(depth);
	tick = (nanoseconds() - began) / (double)(__builtin_ia32_rdtsc() - first);
	accesses = statistic(msr, PMU_STAT_ACCESSES) - accesses;
	interrupts = statistic(msr, PMU_STAT_INTERRUPTS) - interrupts;
	qsort(gaps, NR_GAPS, sizeof(*gaps), compare);
	median = gaps[NR_GAPS / 2];
	printf("%.0f %lu %lu\n", (double)(median - iteration) * tick, accesses, interrupts);
	return 0;
}
