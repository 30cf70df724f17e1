// SPDX-License-Identifier: GPL-2.0
/*
 * sleepers [MORE]: each thread waits in a function of its own name until the input ends. MORE
 * threads join "listener". It prints a line once all of them are asleep.
 */
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int silent[2];
static __thread pid_t *started;

/* It says so just before it waits. */
static void announce(void)
{
	__atomic_store_n(started, gettid(), __ATOMIC_RELEASE);
}

APART static void locker(void)
{
	announce();
	pthread_mutex_lock(&held);
}

APART static void listener(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	announce();
	pthread_cond_wait(&never, &mutex);
}

APART static void sleeper(void)
{
	announce();
	sleep(1000);
}

/* Leaves a chain of frames below its caller's. */
APART static int stale(int depth)
{
	return depth ? stale(depth - 1) + 1 : getpid();
}

/* read() leaves BP alone, so nothing on the stack says where this frame ends. */
APART static void reader(void)
{
	char buffer[512];

	announce();
	if (read(silent[0], buffer, sizeof(buffer)))
		abort();
}

/* Nor does its code: only a direct call to it can. */
APART static void grower(void)
{
	struct pollfd *watched = alloca(500 + (size_t)silent[0]);

	*watched = (struct pollfd){ silent[0], POLLIN, 0 };
	announce();
	poll(watched, 1, -1);
}

APART static void nester(void)
{
	grower();
}

struct job {
	const char *name;
	void (*wait)(void);
	pid_t tid;
};

APART static void *run(void *argument)
{
	struct job *job = argument;

	started = &job->tid;
	prctl(PR_SET_NAME, job->name);
	if (!stale(100))
		abort();
	job->wait();
	return NULL;
}

static int is_asleep(pid_t tid)
{
	char path[64], line[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	file = fopen(path, "r");
	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	return !!strstr(line, ") S ");
}

static void start(const char *name, void (*wait)(void))
{
	struct job job = { name, wait, 0 };
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, &job))
		abort();
	while (!__atomic_load_n(&job.tid, __ATOMIC_ACQUIRE) || !is_asleep(job.tid))
		usleep(100);
}

/* Without guard pages the stacks of later threads are one mapping, as a heap of fibers is. */
static void pack_stacks(void)
{
	pthread_attr_t attributes;

	if (pthread_attr_init(&attributes) || pthread_attr_setguardsize(&attributes, 0) ||
	    pthread_attr_setstacksize(&attributes, 256 << 10) ||
	    pthread_setattr_default_np(&attributes))
		abort();
}

int main(int argc, char **argv)
{
	if (pipe(silent))
		return 1;
	pthread_mutex_lock(&held);
	start("locker", locker);
	start("sleeper", sleeper);
	start("reader", reader);
	start("grower", grower);
	start("nester", nester);
	pack_stacks();
	for (long more = argc > 1 ? strtol(argv[1], NULL, 10) : 0; more >= 0; more--)
		start("listener", listener);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
