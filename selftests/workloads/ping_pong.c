// SPDX-License-Identifier: GPL-2.0
/*
 * ping_pong RATE MILLISECONDS
 *
 * Two threads pass a byte back and forth through pipes, paced for RATE context switches a second
 * between them. Prints the rate that they reached, by the kernel's count.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void *pong(void *unused)
{
	char byte;

	while (read(there[0], &byte, 1) == 1)
		if (write(back[1], &byte, 1) != 1)
			err(1, "pipe");
	return unused;
}

int main(int argc, char **argv)
{
	double rate = argc == 3 ? strtod(argv[1], NULL) : 0, began = now(), end;
	pthread_t thread;
	char byte = 0;

	if (rate <= 0)
		errx(2, "usage: ping_pong RATE MILLISECONDS");
	if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, pong, NULL))
		errx(1, "cannot start");
	end = began + strtod(argv[2], NULL) / 1000;
	while (now() < end) {
		for (double due = began + (double)switches() / rate; now() < due;)
			;
		for (int i = 0; i < 16; i++)
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				err(1, "pipe");
	}
	printf("%.0f\n", (double)switches() / (now() - began));
	close(there[1]);
	return pthread_join(thread, NULL);
}
