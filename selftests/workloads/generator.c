// SPDX-License-Identifier: GPL-2.0
/*
 * generator STEP...
 *
 * A JIT that does as it is told. While it runs a piece of code, its thread has
 * that code's name, so that each sample carries the right answer.
 *
 *   memfd, file     have the code in such a file, and not in anonymous memory
 *   map, append     start a perf map, anew or after what is there
 *   dump, tsc       start a jitdump in this folder, on either clock
 *   greedy          have the map claim the data that follows the arena, too
 *   buffered        write only when a buffer is full, and at exit
 *   load=NAME       replace the code, and announce it
 *   secret=NAME     replace it, and tell nobody
 *   move            move the code to the next slot
 *   next            go on to the next slot
 *   run=MS          run the code for so much CPU time
 *   wait            print the pid, and read a line
 *   fork            the child takes the steps up to "exit", and the parent those after it
 *   exec            take the remaining steps as a new program
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ARENA		0x10000000UL
#define ARENA_SIZE	4096
#define SLOT		64

/* 1: dec %rdi; jnz 1b; mov $NAME, %eax; ret. NAME is the first four letters of its name. */
static unsigned char loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xb8, 0, 0, 0, 0, 0xc3 };
#define NAME_AT 6

static FILE *map, *dump;
static int buffered, tsc;
static uint64_t start = ARENA, number, excess;
static const char *name = "";

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void make_arena(int fd)
{
	int flags = MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
	int rights = PROT_READ | PROT_WRITE | PROT_EXEC;

	if ((fd >= 0 && ftruncate(fd, ARENA_SIZE)) ||
	    mmap((void *)ARENA, ARENA_SIZE, rights, flags, fd, 0) == MAP_FAILED)
		err(1, "arena");
}

static void add_data(void)
{
	char *data = mmap((void *)(ARENA + ARENA_SIZE), ARENA_SIZE, PROT_READ | PROT_WRITE,
			  MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (data == MAP_FAILED)
		err(1, "data");
	memset(data, 'P', ARENA_SIZE);
	excess = ARENA_SIZE + SLOT;
}

static FILE *open_for_pid(const char *format, const char *mode)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), format, getpid());
	file = fopen(path, mode);
	if (!file)
		err(1, "%s", path);
	return file;
}

static void start_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, (uint32_t)getpid(),
				[8] = (uint32_t)tsc };

	dump = open_for_pid("jit-%d.dump", "w+e");
	fwrite(header, sizeof(header), 1, dump);
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "marker");
}

static void put_record(uint32_t kind, const uint64_t *words, size_t size, const char *text)
{
	size_t length = text ? strlen(text) + 1 : 0, code = kind ? 0 : sizeof(loop);
	uint64_t head[2] = { kind | (sizeof(head) + size + length + code) << 32,
			     tsc ? __builtin_ia32_rdtsc() : read_clock(CLOCK_MONOTONIC) };

	fwrite(head, sizeof(head), 1, dump);
	fwrite(words, size, 1, dump);
	fwrite(text ?: "", length, 1, dump);
	fwrite(loop, code, 1, dump);
}

static void set_name(const char *text)
{
	name = text;
	memset(loop + NAME_AT, 0, 4);
	memcpy(loop + NAME_AT, name, strnlen(name, 4));
}

static void announce(void)
{
	uint64_t lines[] = { start, 1, start, 100 + ++number };
	uint64_t task = (uint64_t)gettid() << 32 | (uint32_t)getpid();
	uint64_t load[] = { task, start, start, sizeof(loop), number };

	if (map)
		fprintf(map, "%lx %zx %s\n", start, sizeof(loop) + excess, name);
	if (dump) {
		put_record(2, lines, sizeof(lines), "script.gen");
		put_record(0, load, sizeof(load), name);
	}
}

static void move(void)
{
	uint64_t words[] = { 0, start + SLOT, start, start + SLOT, sizeof(loop), number };

	start += SLOT;
	put_record(1, words, sizeof(words), NULL);
}

static void run(const char *milliseconds)
{
	uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) +
		       strtoul(milliseconds, NULL, 10) * 1000000;

	memcpy((void *)start, loop, sizeof(loop));
	prctl(PR_SET_NAME, name);
	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(unsigned long))start)(300000);
}

static char **fork_child(char **steps)
{
	int status;

	if (!fork()) {
		map = NULL;
		dump = NULL;
		return steps;
	}
	if (wait(&status) < 0 || status)
		errx(1, "the child failed");
	while (strcmp(*steps, "exit") != 0)
		steps++;
	return steps;
}

static void take_step(char **step)
{
	const char *word = *step, *value = strchrnul(word, '=') + 1;

	if (!strcmp(word, "memfd")) {
		make_arena(memfd_create("code", 0));
	} else if (!strcmp(word, "file")) {
		make_arena(open("code.bin", O_RDWR | O_CREAT, 0700));
	} else if (!strcmp(word, "map") || !strcmp(word, "append")) {
		map = open_for_pid("/tmp/perf-%d.map", word[0] == 'm' ? "we" : "ae");
	} else if (!strcmp(word, "dump") || !strcmp(word, "tsc")) {
		tsc = word[0] == 't';
		start_dump();
	} else if (!strcmp(word, "greedy")) {
		add_data();
	} else if (!strcmp(word, "buffered")) {
		buffered = 1;
	} else if (!strncmp(word, "load=", 5)) {
		set_name(value);
		announce();
	} else if (!strncmp(word, "secret=", 7)) {
		set_name(value);
	} else if (!strcmp(word, "move")) {
		move();
	} else if (!strcmp(word, "next")) {
		start += SLOT;
	} else if (!strncmp(word, "run=", 4)) {
		run(value);
	} else if (!strcmp(word, "wait")) {
		dprintf(STDOUT_FILENO, "%d\n", getpid());
		getchar();
	} else if (!strcmp(word, "exec")) {
		execv("/proc/self/exe", step);
	} else {
		errx(2, "unknown step %s", word);
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	make_arena(-1);
	for (argv++; *argv && strcmp(*argv, "exit") != 0; argv++) {
		if (!strcmp(*argv, "fork"))
			argv = fork_child(argv);
		else
			take_step(argv);
		if (!buffered)
			fflush(NULL);
	}
	return 0;
}
