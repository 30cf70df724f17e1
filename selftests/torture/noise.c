// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "noise.h"
#include "torture.h"

#define STORM		8
#define LONGEST_US	300000

static void replug(void)
{
	write_file(CPU1_ONLINE, "0");
	usleep(below(20000));
	write_file(CPU1_ONLINE, "1");
	histogram("hotplugs", 1);
}

static void *idle_thread(void *unused)
{
	return unused;
}

static void storm(void)
{
	pid_t children[STORM];
	pthread_t thread;

	for (int i = 0; i < STORM; i++) {
		children[i] = fork_seeded();
		if (children[i])
			continue;
		if (one_in(4))
			_exit(execl("/proc/self/exe", "torture", "exit", NULL));
		_exit(one_in(3) && pthread_create(&thread, NULL, idle_thread, NULL));
	}
	for (int i = 0; i < STORM; i++)
		await_success(children[i]);
	histogram("forks", STORM);
}

/* It gets a counter that works, or is told that there is none to be had. */
static void compete(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = ONE_OF(0, 100000),
		.pinned = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	uint64_t cycles = 0;

	if (fd < 0) {
		require(errno == EBUSY);
		histogram("perf_refused", 1);
		return;
	}
	usleep(below(20000));
	require(read(fd, &cycles, sizeof(cycles)) == sizeof(cycles) && cycles);
	close(fd);
	histogram("perf_counted", 1);
}

static struct {
	void (*act)(void);
	unsigned int rarity;
	pid_t pid;
	int cue;
} sources[] = {
	{ .act = replug, .rarity = 4 },
	{ .act = storm, .rarity = 4 },
	{ .act = compete, .rarity = 2 },
};

static uint64_t round_began;

void noise_begin(void)
{
	for (size_t i = 0; i < LENGTH(sources); i++) {
		uint32_t delay;
		int ends[2];

		require(!pipe(ends));
		sources[i].cue = ends[1];
		sources[i].pid = fork_seeded();
		if (sources[i].pid) {
			close(ends[0]);
			continue;
		}
		for (size_t n = 0; n <= i; n++)
			close(sources[n].cue);
		while (read(ends[0], &delay, sizeof(delay)) > 0) {
			usleep(delay);
			sources[i].act();
		}
		_exit(0);
	}
}

void noise_round(void)
{
	uint64_t now = now_us(), last = now - round_began;

	for (size_t i = 0; i < LENGTH(sources); i++) {
		uint32_t delay = below(last < LONGEST_US ? last : LONGEST_US);

		if (one_in(sources[i].rarity) || !round_began)
			require(write(sources[i].cue, &delay, sizeof(delay)) > 0);
	}
	round_began = now;
}

void noise_end(void)
{
	for (size_t i = 0; i < LENGTH(sources); i++) {
		close(sources[i].cue);
		await_success(sources[i].pid);
	}
}
