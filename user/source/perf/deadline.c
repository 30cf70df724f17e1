// SPDX-License-Identifier: GPL-2.0
#include "collect/perfexpiry.h"

#include <dirent.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

#define PERF_FILE		"anon_inode:[perf_event]"
#define LONGEST_SLEEP_US	1000000000

static void close_all_files(void)
{
	DIR *files = opendir("/proc/self/fd");
	const struct dirent *entry;
	uint64_t fd;

	if (!files)
		_exit(EXIT_FAILURE);
	while ((entry = readdir(files)))
		if (parse_u64(entry->d_name, &fd) && (int)fd != dirfd(files))
			close((int)fd);
	closedir(files);
}

static bool is_event(DIR *files, const char *name)
{
	char link[sizeof(PERF_FILE) + 1] = "";

	return readlinkat(dirfd(files), name, link, sizeof(link) - 1) > 0 &&
	       !strcmp(link, PERF_FILE);
}

/* The events are borrowed only now: they come and go, and none may outlive the collector. */
static bool stop_events(pid_t collector)
{
	int process = (int)syscall(SYS_pidfd_open, collector, 0);
	const struct dirent *entry;
	bool stopped = true;
	char path[64];
	DIR *files;

	snprintf(path, sizeof(path), "/proc/%d/fd", collector);
	files = opendir(path);
	if (!files)
		return false;
	while ((entry = readdir(files))) {
		int event;

		if (!is_event(files, entry->d_name))
			continue;
		event = (int)syscall(SYS_pidfd_getfd, process, strtol(entry->d_name, NULL, 10), 0);
		stopped &= !ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
		close(event);
	}
	closedir(files);
	return stopped;
}

static _Noreturn void keep_watch(pid_t collector, uint64_t deadline)
{
	bool on_time;
	uint64_t now;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "sep-deadline");
	close_all_files();
	while (getppid() == collector && (now = monotonic_ns()) < deadline)
		usleep((useconds_t)MIN((deadline - now) / 1000 + 1, LONGEST_SLEEP_US));
	on_time = monotonic_ns() < deadline + PERF_EXPIRY_SLACK_NS;
	_exit(getppid() == collector && stop_events(collector) && on_time ? EXIT_SUCCESS :
									    EXIT_FAILURE);
}

pid_t perf_expiry_start(uint64_t deadline)
{
	pid_t collector = getpid(), pid = fork();

	if (!pid)
		keep_watch(collector, deadline);
	if (pid < 0)
		return 0;
	/* Ctrl-Z stops a whole group. And Yama lets a child into its parent only by invitation. */
	setpgid(pid, pid);
	prctl(PR_SET_PTRACER, pid);
	return pid;
}

bool perf_expiry_end(pid_t pid)
{
	int status = -1;

	if (!pid)
		return false;
	kill(pid, SIGKILL);
	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && !status;
}
