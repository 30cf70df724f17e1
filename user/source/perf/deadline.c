// SPDX-License-Identifier: GPL-2.0
#include "source/perf/deadline.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "sys/procfs.h"

#define LONGEST_SLEEP_US 1000000000

struct stopper {
	int pidfd;
	bool failed;
};

static void stop_event(int fd, const char *link, void *data)
{
	int __autoclose event = -1;
	struct stopper *stopper = data;

	if (strcmp(link, "anon_inode:[perf_event]") != 0)
		return;
	event = (int)syscall(SYS_pidfd_getfd, stopper->pidfd, fd, 0);
	stopper->failed |= ioctl(event, PERF_EVENT_IOC_DISABLE, 0) != 0;
}

/* The descriptors are copied only now: events come and go, and none may outlive the collector. */
static bool stop_events(pid_t collector)
{
	struct stopper stopper = { .pidfd = (int)syscall(SYS_pidfd_open, collector, 0) };

	return process_walk_files(collector, stop_event, &stopper) && !stopper.failed;
}

static _Noreturn void await_deadline(pid_t collector, uint64_t deadline)
{
	struct pids inherited = proc_list("/proc/self/fd");
	bool on_time;
	uint64_t now;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "sep-deadline");
	if (!inherited.count)
		_exit(EXIT_FAILURE);
	array_for_each(fd, &inherited)
		close(*fd);
	while (getppid() == collector && (now = monotonic_ns()) < deadline)
		usleep((useconds_t)MIN((deadline - now) / 1000 + 1, LONGEST_SLEEP_US));
	on_time = monotonic_ns() < deadline + PERF_DEADLINE_SLACK_NS;
	_exit(getppid() == collector && stop_events(collector) && on_time ? EXIT_SUCCESS :
									    EXIT_FAILURE);
}

pid_t perf_deadline_start(uint64_t deadline)
{
	pid_t collector = getpid(), pid = fork();

	if (!pid)
		await_deadline(collector, deadline);
	if (pid < 0)
		return 0;
	/* Ctrl-Z stops a whole process group. Under Yama, pidfd_getfd() needs PR_SET_PTRACER. */
	setpgid(pid, pid);
	prctl(PR_SET_PTRACER, pid);
	return pid;
}

bool perf_deadline_end(pid_t pid)
{
	int status = -1;

	if (!pid)
		return false;
	kill(pid, SIGKILL);
	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && !status;
}
