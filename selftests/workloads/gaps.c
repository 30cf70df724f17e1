// SPDX-License-Identifier: GPL-2.0
/*
 * gaps DEPTH [model]: what an interrupt costs.
 *
 * Spins on the time stamp counter below DEPTH calls, and sees each interrupt as a gap. Prints
 * the median gap in nanoseconds, and with "model" the lab PMU's register accesses and interrupts.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../lab/model/stats.h"

#define NO_MODEL	(-2)
#define NR_GAPS		400
#define LEAST_GAP	200
#define PADDING		25	/* iterations between readings, which are slow to emulate */

static uint64_t gaps[NR_GAPS];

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

/* Returns the length of an undisturbed iteration of the loop. */
static __attribute__((noinline)) uint64_t spin(void)
{
	uint64_t before = __builtin_ia32_rdtsc(), usual = 0;

	/* Without this a leaf function gets no frame. */
	__asm__ volatile("" : : "r" (__builtin_frame_address(0)));
	for (int count = 0; count < NR_GAPS;) {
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
	return usual;
}

static __attribute__((noinline)) uint64_t descend(long depth)
{
	uint64_t usual = depth > 1 ? descend(depth - 1) : spin();

	__asm__ volatile("");
	return usual;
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
	uint64_t accesses = statistic(msr, PMU_STAT_ACCESSES);
	uint64_t interrupts = statistic(msr, PMU_STAT_INTERRUPTS);
	double began = nanoseconds(), tick;
	uint64_t first = __builtin_ia32_rdtsc();
	uint64_t usual = descend(argc > 1 ? strtol(argv[1], NULL, 10) : 1);

	tick = (nanoseconds() - began) / (double)(__builtin_ia32_rdtsc() - first);
	accesses = statistic(msr, PMU_STAT_ACCESSES) - accesses;
	interrupts = statistic(msr, PMU_STAT_INTERRUPTS) - interrupts;
	qsort(gaps, NR_GAPS, sizeof(*gaps), compare);

	uint64_t median = gaps[NR_GAPS / 2];

	printf("%.0f %lu %lu\n", (double)(median - usual) * tick, accesses, interrupts);
	return 0;
}
