// SPDX-License-Identifier: GPL-2.0
/* Each thread is named for what it waits for, and waits until the input ends. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static omp_lock_t lock;
static pthread_barrier_t held;

/* Its team is left with nothing to do. */
static void *leave_team(void *unused)
{
#pragma omp parallel num_threads(2)
	prctl(PR_SET_NAME, omp_get_thread_num() ? "idle-team" : "sleep-serial");
	sleep(1000);
	return unused;
}

/* It waits at the end of the region for the rest of its team. */
static void *outrun_team(void *unused)
{
#pragma omp parallel num_threads(2)
	{
		prctl(PR_SET_NAME, omp_get_thread_num() ? "sleep-late" : "condition-end");
		if (omp_get_thread_num())
			sleep(1000);
	}
	return unused;
}

static void hold(void)
{
	omp_set_lock(&lock);
#pragma omp critical
	{
		pthread_barrier_wait(&held);
		puts("ready");
		fflush(stdout);
		getchar();
		_exit(0);
	}
}

int main(void)
{
	static const char *const names[] = { "main", "lock-critical", "lock-set", "condition-all" };
	pthread_t thread;

	omp_init_lock(&lock);
	pthread_barrier_init(&held, NULL, 4);
	pthread_create(&thread, NULL, leave_team, NULL);
	pthread_create(&thread, NULL, outrun_team, NULL);
#pragma omp parallel num_threads(4)
	{
		int number = omp_get_thread_num();

		prctl(PR_SET_NAME, names[number]);
		if (!number)
			hold();
		pthread_barrier_wait(&held);
		if (number == 1) {
#pragma omp critical
			puts("entered");
		} else if (number == 2) {
			omp_set_lock(&lock);
		}
#pragma omp barrier
		puts("passed");
	}
	return 0;
}
