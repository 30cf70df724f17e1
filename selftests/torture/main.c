// SPDX-License-Identifier: GPL-2.0
/* torture TRIAL SEED COUNT: runs one trial in a lab guest, and prints its totals. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "torture.h"

#define MAX_TOTALS 64

static const struct {
	const char *name;
	void (*run)(unsigned int count);
} trials[] = {
	{ "rounds", trial_rounds },
	{ "quiet-rounds", trial_quiet_rounds },
	{ "shared-rounds", trial_shared_rounds },
	{ "kills", trial_kills },
	{ "loads", trial_loads },
	{ "calls", trial_calls },
	{ "scribbles", trial_scribbles },
	{ "faults", trial_faults },
	{ "budget", trial_budget },
	{ "periods", trial_periods },
	{ "rings", trial_rings },
	{ "stacks", trial_stacks },
	{ "rules", trial_rules },
	{ "scripts", trial_scripts },
};

static struct total {
	uint64_t value;
	const char *name;
} __attribute__((aligned(8))) *totals;

static __thread uint64_t state;

void fail(const char *file, int line, const char *format, ...)
{
	const char *error = strerror(errno);
	va_list arguments;

	fprintf(stderr, "%s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, " (last error: %s)\n", error);
	kill(0, SIGKILL);
	_exit(1);
}

void seed(uint64_t value)
{
	state = value;
}

/* The high halves of two steps of a linear congruential generator */
uint64_t any(void)
{
	uint64_t value = 0;

	for (int half = 0; half < 2; half++) {
		state = state * 6364136223846793005ULL + 1;
		value = value << 32 | state >> 32;
	}
	return value;
}

uint32_t below(uint32_t limit)
{
	return (any() & UINT32_MAX) * limit >> 32;
}

bool one_in(uint32_t times)
{
	return !below(times);
}

static uint64_t *total_named(const char *name)
{
	for (struct total *entry = totals; entry < totals + MAX_TOTALS; entry++) {
		const char *theirs = __sync_val_compare_and_swap(&entry->name, NULL, name);

		if (!theirs || !strcmp(theirs, name))
			return &entry->value;
	}
	fail(__FILE__, __LINE__, "no room to count %s", name);
}

void histogram(const char *name, uint64_t amount)
{
	__atomic_add_fetch(total_named(name), amount, __ATOMIC_RELAXED);
}

uint64_t total(const char *name)
{
	return __atomic_load_n(total_named(name), __ATOMIC_RELAXED);
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	require_that(fd >= 0 && write(fd, text, strlen(text)) > 0, "writing %s to %s", text, path);
	close(fd);
}

uint64_t read_number(const char *path)
{
	int fd = open(path, O_RDONLY);
	char text[32] = "";

	require_that(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, "reading %s", path);
	close(fd);
	return strtoull(text, NULL, 10);
}

pid_t fork_seeded(void)
{
	uint64_t value = any();
	pid_t child = fork();

	require(child >= 0);
	if (!child)
		seed(value);
	return child;
}

void await_success(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child);
	require_that(!status, "a child ended with the wait status %#x", status);
}

void drop_privilege(void)
{
	require(!setresgid(ALICE, ALICE, ALICE) && !setresuid(ALICE, ALICE, 0));
	setfsuid(0);
	require(!prctl(PR_SET_DUMPABLE, 1));
}

int main(int argc, char **argv)
{
	/* The fork storm wants a program that does nothing. */
	if (argc == 2 && !strcmp(argv[1], "exit"))
		return 0;
	for (size_t i = 0; i < LENGTH(trials) && argc == 4; i++) {
		if (strcmp(argv[1], trials[i].name) != 0)
			continue;
		totals = shared_memory(MAX_TOTALS * sizeof(*totals));
		seed(strtoull(argv[2], NULL, 10));
		trials[i].run(strtoul(argv[3], NULL, 10));
		for (size_t n = 0; n < MAX_TOTALS && totals[n].name; n++)
			printf("%s=%" PRIu64 "\n", totals[n].name, totals[n].value);
		return 0;
	}
	fputs("usage: torture TRIAL SEED COUNT\n", stderr);
	return 2;
}
