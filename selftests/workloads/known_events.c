// SPDX-License-Identifier: GPL-2.0
/*
 * known_events KIND COUNT [KIND COUNT]...
 *
 * Causes just so many software events of each kind, in the function of that name: three quarters of
 * them below mostly(), and the rest below seldom().
 */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGE		4096L
#define BATCH		1024	/* pages */
#define NOINLINE	__attribute__((noinline))

static char *map(int flags, int fd)
{
	char *pages = mmap(NULL, BATCH * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (pages == MAP_FAILED)
		exit(1);
	return pages;
}

static NOINLINE void faults(long count)
{
	char *pages = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);

	madvise(pages, BATCH * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++) {
		__atomic_store_n(&pages[i % BATCH * PAGE], 1, __ATOMIC_RELAXED);
		if (i % BATCH == BATCH - 1)
			madvise(pages, BATCH * PAGE, MADV_DONTNEED);
	}
}

/* A hole in a file is not in the page cache, on any file system that has a disk. */
static NOINLINE void majors(long count)
{
	int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);
	char *pages;

	if (count > BATCH || ftruncate(fd, BATCH * PAGE))
		exit(1);
	pages = map(MAP_SHARED, fd);
	madvise(pages, BATCH * PAGE, MADV_RANDOM);
	for (long i = 0; i < count; i++)
		__asm__ volatile("" : : "r"(pages[i * PAGE]));
}

static NOINLINE void writes(long count)
{
	int fd = open("/dev/null", O_WRONLY);

	while (count--)
		if (write(fd, "", 1) != 1)
			exit(1);
}

static NOINLINE void sleeps(long count)
{
	while (count--)
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static NOINLINE void moves(long count)
{
	while (count--) {
		cpu_set_t other;

		CPU_ZERO(&other);
		CPU_SET(!sched_getcpu(), &other);
		if (sched_setaffinity(0, sizeof(other), &other))
			exit(1);
	}
}

static NOINLINE void mostly(void (*cause)(long), long count)
{
	cause(count - count / 4);
}

static NOINLINE void seldom(void (*cause)(long), long count)
{
	cause(count / 4);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*cause)(long count);
	} kinds[] = {
		{ "faults", faults }, { "majors", majors }, { "writes", writes },
		{ "sleeps", sleeps }, { "moves", moves }, {}
	};

	for (int word = 1; word + 1 < argc; word += 2) {
		size_t i = 0;

		while (strcmp(kinds[i].name, argv[word]) != 0)
			if (!kinds[++i].name)
				return 2;
		mostly(kinds[i].cause, atol(argv[word + 1]));
		seldom(kinds[i].cause, atol(argv[word + 1]));
	}
	return 0;
}
