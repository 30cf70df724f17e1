// SPDX-License-Identifier: GPL-2.0
/*
 * waiter MILLISECONDS
 *
 * For about that long, the thread "waiter" is blocked for 60% of its life on a mutex
 * that "holder" has. "sleeper" sleeps, "reader" reads a pipe, "listener" waits on a
 * condition, and the main thread joins. It prints the percentage that it measured
 * for the waiter, which a busy machine can move a little, and the seconds of its life.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define THREADS	5
#define ROUNDS	5
#define SHARE	0.6

#define THREAD(name) __attribute__((noinline)) static void *name(void *unused)

static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;
static atomic_int held, asked, taken;
static atomic_bool done;
static double seconds, born, died, asked_at, blocked;
static int pipe_ends[2];

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void nap(void)
{
	usleep(2000);
}

THREAD(waiter)
{
	for (int round = 1; round <= ROUNDS; round++) {
		double until = now() + seconds * (1 - SHARE) / ROUNDS;

		while (now() < until || held != round)
			;
		asked_at = now();
		asked = round;
		pthread_mutex_lock(&contended);
		pthread_mutex_unlock(&contended);
		taken = round;
	}
	died = now();
	return unused;
}

THREAD(holder)
{
	for (int round = 1; round <= ROUNDS; round++) {
		pthread_mutex_lock(&contended);
		held = round;
		while (asked != round || blocked + now() - asked_at < SHARE * (now() - born))
			nap();
		blocked += now() - asked_at;
		pthread_mutex_unlock(&contended);
		while (taken != round)
			nap();
	}
	pthread_mutex_lock(&guard);
	done = true;
	pthread_cond_signal(&ended);
	pthread_mutex_unlock(&guard);
	close(pipe_ends[1]);
	return unused;
}

THREAD(sleeper)
{
	while (!done)
		usleep(50000);
	return unused;
}

THREAD(reader)
{
	char byte;

	return read(pipe_ends[0], &byte, 1) ? &seconds : unused;
}

THREAD(listener)
{
	pthread_mutex_lock(&guard);
	while (!done)
		pthread_cond_wait(&ended, &guard);
	pthread_mutex_unlock(&guard);
	return unused;
}

int main(int argc, char **argv)
{
	struct {
		const char *name;
		void *(*run)(void *unused);
		pthread_t id;
	} threads[THREADS] = {
		{ "sleeper", sleeper, 0 }, { "reader", reader, 0 }, { "listener", listener, 0 },
		{ "holder", holder, 0 }, { "waiter", waiter, 0 },
	};
	size_t count = THREADS;

	seconds = argc == 2 ? strtod(argv[1], NULL) / 1000 : 0;
	if (seconds <= 0 || pipe(pipe_ends)) {
		fputs("usage: waiter MILLISECONDS\n", stderr);
		return 2;
	}
	pthread_setname_np(pthread_self(), "main");
	for (size_t i = 0; i < count; i++) {
		if (threads[i].run == waiter)
			born = now();
		if (pthread_create(&threads[i].id, NULL, threads[i].run, NULL))
			return 1;
		pthread_setname_np(threads[i].id, threads[i].name);
	}
	while (count--)
		pthread_join(threads[count].id, NULL);
	printf("%.2f %.6f\n", 100 * blocked / (died - born), died - born);
	return 0;
}
