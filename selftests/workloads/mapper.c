// SPDX-License-Identifier: GPL-2.0
/*
 * mapper STEP...
 *
 * Makes executable mappings as it is told.
 *
 *   up=N, down=N, random=N   map so many pages of a file, in that order of addresses
 *   pace=N                   sleep for a millisecond after every N, so that no record is lost
 *   visit                    from now on, run a little in each of them once it is mapped
 *   files                    from now on, each of them is another file
 *   forks=N                  have N children, one by one, that each map a page and run there
 *   load=NAME                make a file of that name, and map it where the last one was
 *   memory=KIND              have such memory there instead: shared or sysv
 *   announce=NAME            name the code there in a perf map
 *   run=MS                   run there for so much CPU time
 *   wait                     print a line, and read one
 *   exec=PATH                take the remaining steps as that program
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE	4096UL
#define PLUGIN	0x10000000UL
#define MANY	0x20000000UL

/* 1: dec %rdi; jnz 1b; ret */
static const unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };

static unsigned long pace;
static int visits, own_files;

static int fill(int fd)
{
	if (fd < 0 || write(fd, loop, sizeof(loop)) != sizeof(loop))
		err(1, "a file of code");
	return fd;
}

static void map_page(unsigned long address, int fd)
{
	if (mmap((void *)address, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) ==
	    MAP_FAILED)
		err(1, "mmap");
}

static uint64_t cpu_microseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

static void run(unsigned long address, uint64_t microseconds)
{
	for (uint64_t end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
		((void (*)(unsigned long))address)(100000);
}

static void map_many(char order, unsigned long count)
{
	unsigned long *pages = calloc(count + 1, sizeof(*pages));
	int fd = fill(memfd_create("many", 0));

	if (!pages)
		err(1, "calloc");
	for (unsigned long i = 0; i < count; i++) {
		unsigned long other = order == 'r' ? (unsigned long)random() % (i + 1) : i;

		pages[i] = pages[other];
		pages[other] = order == 'd' ? count - 1 - i : i;
	}
	for (unsigned long i = 0; i < count; i++) {
		if (own_files) {
			close(fd);
			fd = fill(memfd_create("many", 0));
		}
		map_page(MANY + pages[i] * PAGE, fd);
		if (visits)
			run(MANY + pages[i] * PAGE, 100);
		if (pace && i % pace == 0)
			usleep(1000);
	}
	close(fd);
	free(pages);
}

static void load(int fd)
{
	map_page(PLUGIN, fill(fd));
	close(fd);
}

static void map_memory(const char *kind)
{
	int rights = PROT_READ | PROT_WRITE | PROT_EXEC, id;
	void *wanted = (void *)PLUGIN, *got;

	if (!strcmp(kind, "sysv")) {
		id = shmget(IPC_PRIVATE, PAGE, 0700);
		got = shmat(id, wanted, SHM_EXEC | SHM_REMAP);
		shmctl(id, IPC_RMID, NULL);
	} else {
		got = mmap(wanted, PAGE, rights, MAP_FIXED | MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	}
	if (got != wanted)
		err(1, "%s", kind);
	memcpy(wanted, loop, sizeof(loop));
}

static void announce(const char *name)
{
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "we");
	if (!map || fprintf(map, "%lx %zx %s\n", PLUGIN, sizeof(loop), name) < 0 || fclose(map))
		err(1, "%s", path);
}

static void have_children(unsigned long count)
{
	int fd = fill(memfd_create("child", 0));

	while (count--) {
		if (!fork()) {
			map_page(PLUGIN, fd);
			run(PLUGIN, 1000);
			_exit(0);
		}
		wait(NULL);
	}
}

static void wait_for_line(void)
{
	char line[8];

	if (puts("waiting") < 0 || fflush(stdout) || !fgets(line, sizeof(line), stdin))
		errx(1, "no line to read");
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *value = argv[i], *step = strsep(&value, "=");
		unsigned long number = value ? strtoul(value, NULL, 10) : 0;

		if (!strcmp(step, "up") || !strcmp(step, "down") || !strcmp(step, "random")) {
			map_many(step[0], number);
		} else if (!strcmp(step, "pace")) {
			pace = number;
		} else if (!strcmp(step, "visit")) {
			visits = 1;
		} else if (!strcmp(step, "files")) {
			own_files = 1;
		} else if (!strcmp(step, "forks")) {
			have_children(number);
		} else if (!strcmp(step, "load") && value) {
			load(open(value, O_RDWR | O_CREAT | O_TRUNC, 0644));
		} else if (!strcmp(step, "memory") && value) {
			map_memory(value);
		} else if (!strcmp(step, "announce") && value) {
			announce(value);
		} else if (!strcmp(step, "run")) {
			run(PLUGIN, number * 1000);
		} else if (!strcmp(step, "wait")) {
			wait_for_line();
		} else if (!strcmp(step, "exec") && value) {
			execv(value, argv + i);
			err(1, "%s", value);
		} else {
			errx(2, "no step %s", step);
		}
	}
	return 0;
}
