// SPDX-License-Identifier: GPL-2.0
#include "symbols/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_MEMORY	(UINT64_C(8) << 30)
#define MAX_OUTPUT	(512U << 20)
#define READ_SIZE	(64U << 10)
#define TICK_MS		100
#define NOBODY		65534

struct shared {
	_Atomic bool waiting, finished;
};

/* Set in the child alone. */
static FILE *to_parent;
static struct shared *shared;

bool worker_is_inside(void)
{
	return to_parent;
}

void worker_send(const void *data, size_t size)
{
	fwrite(data, 1, size, to_parent);
}

void worker_flush(void)
{
	if (fflush(to_parent))
		_exit(1);
}

void worker_set_waiting(bool waiting)
{
	shared->waiting = waiting;
}

static void lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		value = MIN(value, limit.rlim_cur);
	setrlimit(resource, &(struct rlimit){ value, value });
}

void worker_confine(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	lower_limit(RLIMIT_NOFILE, 0);
	/* A user namespace may have no such user. Its root is not the machine's. */
	if (!geteuid() && !setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY))
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

/* RLIMIT_DATA leaves out mapped files, so debug files of any size can be read. */
static void limit_memory(void)
{
	uint64_t half = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 2, used = 0;
	char status[4096], *field;

	read_text("/proc/self/status", status, sizeof(status));
	field = strstr(status, "VmData:");
	if (field)
		used = strtoull(field + strlen("VmData:"), NULL, 10) << 10;
	lower_limit(RLIMIT_DATA, used + MIN(half, MAX_MEMORY));
}

static void close_between(int low, int high)
{
	low = MAX(low, STDERR_FILENO);
	if (low + 1 < high)
		syscall(SYS_close_range, low + 1, high - 1, 0);
}

/* A library that runs out of memory calls exit(), which would flush the parent's streams. */
static void leave(void)
{
	_exit(1);
}

__attribute__((noreturn))
static void be_child(const struct worker *worker, int pipe_fd, struct shared *page)
{
	int low = MIN(worker->fd, pipe_fd), high = MAX(worker->fd, pipe_fd);

	atexit(leave);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_between(-1, low);
	close_between(low, high);
	close_between(high, INT_MAX);
	lower_limit(RLIMIT_CORE, 0);
	limit_memory();
	shared = page;
	to_parent = fdopen(pipe_fd, "w");
	if (!to_parent)
		_exit(1);
	worker->work(worker->context);
	worker_flush();
	shared->finished = true;
	_exit(0);
}

/* False if the child is past a limit. Time for which we were both stopped does not count. */
static bool read_output(struct worker *worker, int fd, const struct shared *page)
{
	uint64_t left = worker->grant_ns + *worker->reserve_ns, then = monotonic_ns();
	struct pollfd watched = { .fd = fd, .events = POLLIN };
	ssize_t got = 1;

	while (got && left && worker->output.count < MAX_OUTPUT) {
		uint64_t now;

		if (poll(&watched, 1, TICK_MS) > 0) {
			got = read(fd, array_reserve(&worker->output, READ_SIZE), READ_SIZE);
			worker->output.count += (size_t)MAX(got, 0);
		}
		now = monotonic_ns();
		if (!page->waiting)
			left -= MIN(left, MIN(now - then, NSEC_PER_SEC));
		then = now;
	}
	*worker->reserve_ns = MIN(*worker->reserve_ns, left);
	return !got;
}

/* A child that is stuck in a dead file system is left behind. */
static void put_down(pid_t pid)
{
	kill(pid, SIGKILL);
	for (int ms = 0; ms < 1000 && !waitpid(pid, NULL, WNOHANG); ms++)
		usleep(1000);
}

static bool supervise(struct worker *worker, struct shared *page)
{
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	pid = fork();
	if (!pid)
		be_child(worker, ends[1], page);
	close(ends[1]);
	if (pid > 0 && read_output(worker, ends[0], page))
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	else if (pid > 0)
		put_down(pid);
	close(ends[0]);
	return page->finished;
}

bool worker_run(struct worker *worker)
{
	struct shared *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	bool finished;

	if (page == MAP_FAILED)
		return false;
	finished = supervise(worker, page);
	munmap(page, sizeof(*page));
	return finished;
}
