// SPDX-License-Identifier: GPL-2.0
/*
 * crowd THREADS GAP_US WORK_US
 *
 * Starts a thread every GAP_US, until there are THREADS or its input ends. They all wait for that
 * end, and then each spends WORK_US of CPU time. It prints how many there were.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MOST_THREADS	4096
#define PARTS		3
#define STACK_SIZE	(64 << 10)

static long cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int await_end(const struct timespec *timeout)
{
	return ppoll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, timeout, NULL);
}

static void *member(void *ns)
{
	/* So many would keep every other program off the CPUs. */
	setpriority(PRIO_PROCESS, 0, 19);
	await_end(NULL);
	/* In parts, so that one long interrupt cannot stand in for all of it. */
	for (int part = 0; part < PARTS; part++) {
		long end = cpu_time() + *(const long *)ns / PARTS;

		do {
			for (int i = 0; i < 30000; i++)
				__asm__ volatile("");
		} while (cpu_time() < end);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MOST_THREADS];
	long most = argc == 4 ? strtol(argv[1], NULL, 10) : 0, count = 0, ns;
	struct timespec gap = {};
	pthread_attr_t small;

	if (most <= 0 || most > MOST_THREADS) {
		fputs("usage: crowd THREADS GAP_US WORK_US\n", stderr);
		return 2;
	}
	gap.tv_nsec = strtol(argv[2], NULL, 10) * 1000;
	ns = strtol(argv[3], NULL, 10) * 1000;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	do {
		if (pthread_create(&threads[count++], &small, member, &ns))
			return 1;
	} while (count < most && !await_end(&gap));
	printf("%ld\n", count);
	while (count)
		pthread_join(threads[--count], NULL);
	return 0;
}
