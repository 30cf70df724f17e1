// SPDX-License-Identifier: GPL-2.0
/*
 * ticker PERIOD_US SECONDS [sleep]
 *
 * Keeps in step with the clock: it spends the first half of each period in first_half(), and the
 * rest in second_half(). With "sleep" it wakes for each period, and each of the two takes a fifth.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NSEC_PER_SEC 1000000000L

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static __always_inline void spin_until(long end)
{
	do {
		for (int i = 0; i < 2000; i++)
			__asm__ volatile("");
	} while (now() < end);
}

__attribute__((noinline)) static void first_half(long end)
{
	spin_until(end);
}

__attribute__((noinline)) static void second_half(long end)
{
	spin_until(end);
}

int main(int argc, char **argv)
{
	bool sleeps = argc == 4 && !strcmp(argv[3], "sleep");
	long period = argc == 3 || sleeps ? strtol(argv[1], NULL, 10) * 1000 : 0, end;

	if (period <= 0) {
		fputs("usage: ticker PERIOD_US SECONDS [sleep]\n", stderr);
		return 2;
	}
	end = now() + (long)(strtod(argv[2], NULL) * NSEC_PER_SEC);
	for (long tick; (tick = now() / period * period) < end;) {
		struct timespec next = { (tick + period) / NSEC_PER_SEC,
					 (tick + period) % NSEC_PER_SEC };

		if (sleeps) {
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
			first_half(now() + period / 5);
			second_half(now() + period / 5);
		} else {
			first_half(tick + period / 2);
			second_half(tick + period);
		}
	}
	return 0;
}
