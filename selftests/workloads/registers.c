// SPDX-License-Identifier: GPL-2.0
/*
 * registers MILLIONS
 *
 * Runs that many million iterations of a loop that touches no memory, in count_down(), below 20 KB
 * of stack. It prints the nanoseconds that they took: under --icount, 2 each if undisturbed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

__attribute__((noinline)) static void count_down(long iterations)
{
	__asm__ volatile("1: sub $1, %0; jg 1b" : "+r"(iterations));
}

int main(int argc, char **argv)
{
	char filling[20000];
	long began;

	if (argc != 2) {
		fputs("usage: registers MILLIONS\n", stderr);
		return 2;
	}
	memset(filling, 1, sizeof(filling));
	__asm__ volatile("" : : "r"(filling) : "memory");
	began = now();
	count_down(strtol(argv[1], NULL, 10) * 1000000);
	printf("%ld\n", now() - began);
	return 0;
}
