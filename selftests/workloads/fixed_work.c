// SPDX-License-Identifier: GPL-2.0
/*
 * fixed_work spin|deep MILLIONS | fixed_work churn ROUNDS
 *
 * Does a fixed amount of work, and prints how many nanoseconds that took. "spin" runs that
 * many instructions, and "deep" runs them below the calls of deep.h. A round of "churn" forks a
 * child, which maps code and data and passes a byte back and forth with its parent.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "deep.h"

#define MAPPINGS	8
#define EXCHANGES	16
#define PAGE		4096

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* An emulator runs a long loop many times faster than a short one. This has 100 instructions. */
static void spin(long millions)
{
	long iterations = millions * 10000, bits = 1;

	__asm__ volatile("1: .rept 98; not %1; .endr; dec %0; jnz 1b"
			 : "+r" (iterations), "+r" (bits) : : "cc");
}

static void map(int protection, int flags, int fd)
{
	char *memory = mmap(NULL, PAGE, protection, MAP_PRIVATE | flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	__asm__ volatile("" : : "r" (*memory));
	munmap(memory, PAGE);
}

static void exchange(int to, int from)
{
	char byte = 0;

	for (int i = 0; i < EXCHANGES; i++)
		if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
			err(1, "pipe");
}

static void churn(long rounds)
{
	int code = open("/proc/self/exe", O_RDONLY), down[2], up[2], status;

	if (code < 0 || pipe(down) || pipe(up))
		err(1, "setting up");
	while (rounds--) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child) {
			for (int i = 0; i < MAPPINGS; i += 2) {
				map(PROT_READ | PROT_EXEC, 0, code);
				map(PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1);
			}
			exchange(up[1], down[0]);
			_exit(0);
		}
		exchange(down[1], up[0]);
		if (wait(&status) != child || status)
			errx(1, "a child failed");
	}
}

int main(int argc, char **argv)
{
	long amount = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	long long began = now();

	if (amount > 0 && strcmp(argv[1], "spin") == 0)
		spin(amount);
	else if (amount > 0 && strcmp(argv[1], "deep") == 0)
		call_deep(spin, amount);
	else if (amount > 0 && strcmp(argv[1], "churn") == 0)
		churn(amount);
	else
		errx(2, "usage: fixed_work spin|deep MILLIONS | fixed_work churn ROUNDS");
	printf("%lld\n", now() - began);
	return 0;
}
