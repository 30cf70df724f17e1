// SPDX-License-Identifier: GPL-2.0
/*
 * queued ROUNDS
 *
 * Takes naps of 3 ms on a CPU that two threads of its own keep busy, and gives way to them, so
 * that it waits on the run queue after each. It prints those seconds, as the scheduler has them.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *hog(void *unused)
{
	pthread_setname_np(pthread_self(), "hog");
	for (;;)
		__asm__ volatile("");
	return unused;
}

static double seconds_queued(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char line[128];

	if (!file || !fgets(line, sizeof(line), file) || !strchr(line, ' '))
		exit(1);
	fclose(file);
	return strtod(strchr(line, ' '), NULL) / 1e9;
}

int main(int argc, char **argv)
{
	double before = seconds_queued();
	pthread_t thread;
	cpu_set_t here;

	if (argc != 2) {
		fputs("usage: queued ROUNDS\n", stderr);
		return 2;
	}
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) || pthread_create(&thread, NULL, hog, NULL) ||
	    pthread_create(&thread, NULL, hog, NULL) ||
	    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}))
		return 1;
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
		usleep(3000);
	printf("%f\n", seconds_queued() - before);
	return 0;
}
