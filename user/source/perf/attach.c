// SPDX-License-Identifier: GPL-2.0
/*
 * A new task inherits the events that its parent had when the fork began. If the parent is being
 * attached meanwhile, the child can have all, some or none, and nothing tells which. The parent's
 * events are then closed, which takes them from the child too, and both are attached afresh.
 */
#include "source/perf/attach.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "source/perf/stream.h"

/* The most CPU time that a fork is taken to need; less once time is running out. */
#define FORK_NS		(2 * NSEC_PER_MSEC)
#define QUICK_FORK_NS	(FORK_NS / 8)
#define MOST_ROUNDS	50
#define THREAD_WAIT_NS	(200 * NSEC_PER_MSEC)
#define WHOLE_WAIT_NS	(2 * NSEC_PER_SEC)
#define POLL_US		50
#define WATCH_SIZE	4096

static void detach(struct perf_attach *attach, pid_t tid)
{
	int errnum = errno;

	for_each_perf_cpu(pcpu, attach->cpus)
		perf_cpu_remove(pcpu, tid);
	errno = errnum;
}

/* Task records come first on every CPU, so that no sample lacks those that explain it. */
static int open_events(struct perf_attach *attach, pid_t tid, struct error *err)
{
	for_each_perf_cpu(pcpu, attach->cpus)
		if (perf_cpu_add_tasks(pcpu, tid, err))
			return -1;
	for_each_perf_cpu(pcpu, attach->cpus)
		if (perf_cpu_add_events(pcpu, tid, err))
			return -1;
	for_each_perf_cpu(pcpu, attach->cpus)
		perf_cpu_start_time(pcpu, tid);
	return 0;
}

static uint64_t time_run(const struct perf_attach *attach, pid_t tid)
{
	uint64_t sum = 0;

	for_each_perf_cpu(pcpu, attach->cpus)
		sum += perf_cpu_time_of(pcpu, tid);
	return sum;
}

/* Waits until the thread has forked, or has slept or run long enough not to be in a fork. */
static void await_fork(const struct perf_attach *attach, const struct perf_thread *thread,
		       const struct perf_buffer *forks, uint64_t fork_ns, uint64_t give_up)
{
	uint64_t limit = MIN(monotonic_ns() + THREAD_WAIT_NS, give_up), enough = 0;
	pid_t pid = (pid_t)thread->pid, tid = (pid_t)thread->tid;

	while (!perf_buffer_head(forks) && monotonic_ns() < limit && thread_is_busy(pid, tid)) {
		uint64_t run = time_run(attach, tid);

		enough = enough ?: run + fork_ns;
		if (run >= enough)
			break;
		usleep(POLL_US);
	}
}

/* Returns 1 if it must be done again. @forks has watched the thread since before this call. */
static int try_thread(struct perf_attach *attach, pid_t pid, pid_t tid,
		      const struct perf_buffer *forks, uint64_t give_up, struct error *err)
{
	uint64_t began_at = monotonic_ns(), opened_at;
	struct perf_thread *thread;
	bool has_forked;

	if (open_events(attach, tid, err)) {
		detach(attach, tid);
		return -1;
	}
	opened_at = monotonic_ns();
	thread = perf_tasks_add(attach->tasks, (uint32_t)pid, (uint32_t)tid);
	thread->root = (uint32_t)tid;
	thread->gap_end = thread->gap_start ? opened_at : 0;
	if (attach->attached)
		attach->attached(attach->data, pid, began_at);
	await_fork(attach, thread, forks,
		   opened_at + WHOLE_WAIT_NS / 2 < give_up ? FORK_NS : QUICK_FORK_NS, give_up);
	has_forked = perf_buffer_head(forks) &&
		     perf_buffer_peek(forks, 0).header.type == PERF_RECORD_FORK;
	perf_stream_scan_tasks(attach->cpus);

	/* It was in /proc before its FORK record came, and has inherited events already. */
	if (thread->root != (uint32_t)tid) {
		detach(attach, tid);
		return 0;
	}
	if (!has_forked || opened_at > give_up)
		return 0;
	detach(attach, tid);
	perf_stream_scan_tasks(attach->cpus);
	thread->root = 0;
	perf_tasks_forget(attach->tasks, (uint32_t)tid);
	return 1;
}

static int attach_thread(struct perf_attach *attach, pid_t pid, pid_t tid, uint64_t give_up,
			 struct error *err)
{
	const struct perf_buffer_setup watch = {
		.owner = tid, .cpu = -1, .size = WATCH_SIZE, .epoll = -1, .forks = true
	};
	int result = 1;

	while (result > 0) {
		struct perf_buffer __cleanup(perf_buffer_close) forks = {};

		/* If this fails, so will the thread's events, with a better message. */
		perf_buffer_open(&forks, &watch, err);
		result = try_thread(attach, pid, tid, &forks, give_up, err);
	}
	return result;
}

/* A thread that has ended, or one that we may not sample and that was not named. */
static bool can_do_without(const struct perf_attach *attach, pid_t tid, struct error *err)
{
	if (errno != EACCES && errno != EPERM)
		return errno == ESRCH;
	if (!pids_have(attach->needed, tid))
		return true;
	error_set(err, STATUS_DENIED,
		  "without the driver you may not sample pid %d: it is another user's, or privileged. Use sudo.",
		  tid);
	errno = EACCES;
	return false;
}

static bool lacks_events(const struct perf_tasks *tasks, pid_t tid)
{
	const struct perf_thread *thread = perf_tasks_find(tasks, (uint32_t)tid);

	return !thread || (thread->ended && thread->ended == thread->gap_start);
}

/* Returns how many threads got events, or -1. */
static int attach_process(struct perf_attach *attach, pid_t pid, uint64_t give_up,
			  struct error *err)
{
	struct pids __autofree threads = process_threads(pid);
	int count = 0;

	perf_stream_scan_tasks(attach->cpus);
	array_for_each(tid, &threads) {
		if (!lacks_events(attach->tasks, *tid))
			continue;
		if (!attach_thread(attach, pid, *tid, give_up, err))
			count++;
		else if (!can_do_without(attach, *tid, err))
			return -1;
	}
	return count;
}

int perf_attach(struct perf_attach *attach, struct error *err)
{
	uint64_t give_up = monotonic_ns() + WHOLE_WAIT_NS;
	struct pids __autofree processes = {};
	int result = 0;

	for (int round = 0; round < MOST_ROUNDS && result >= 0; round++) {
		bool found = false;

		processes.count = 0;
		attach->list(attach->data, &processes);
		for (size_t i = 0; i < processes.count && result >= 0; i++) {
			result = attach_process(attach, processes.items[i], give_up, err);
			found |= result > 0;
		}
		/* If its FORK record were lost, a thread would get its events twice. */
		if (!found || !perf_stream_has_room(attach->cpus))
			break;
	}
	return result < 0 ? -1 : 0;
}
