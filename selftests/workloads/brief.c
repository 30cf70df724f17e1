// SPDX-License-Identifier: GPL-2.0
/*
 * brief THREADS THREAD_US MAIN_MS
 *
 * The first thread spends MAIN_MS of CPU time in long_work(). Then THREADS others, four at a
 * time, spend THREAD_US each in short_work().
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define AT_ONCE 4

static long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static __always_inline void spin_for(long ns)
{
	long end = cpu_time() + ns;

	do {
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
	} while (cpu_time() < end);
}

__attribute__((noinline)) static void *short_work(void *ns)
{
	spin_for(*(const long *)ns);
	return NULL;
}

__attribute__((noinline)) static void long_work(long ns)
{
	spin_for(ns);
}

int main(int argc, char **argv)
{
	pthread_t threads[AT_ONCE];
	long count, ns;

	if (argc != 4) {
		fputs("usage: brief THREADS THREAD_US MAIN_MS\n", stderr);
		return 2;
	}
	count = strtol(argv[1], NULL, 10);
	ns = strtol(argv[2], NULL, 10) * 1000;
	long_work(strtol(argv[3], NULL, 10) * 1000000);
	for (; count > 0; count -= AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++)
			if (pthread_create(&threads[i], NULL, short_work, &ns))
				return 1;
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
	}
	return 0;
}
