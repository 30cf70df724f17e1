// SPDX-License-Identifier: GPL-2.0
/*
 * A new task inherits the events that its creator had when the fork began. One that is made while
 * its creator is getting them can so have all, some or none, and nothing tells which. Its
 * creator's events are then closed, which takes them from the new task too, and both start afresh.
 */
#include "collect/perfattach.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/perfread.h"
#include "collect/procsnap.h"

/* The CPU time in which a fork that had begun is taken to end; less once time is running out. */
#define FORK_NS		(2 * NSEC_PER_MSEC)
#define QUICK_FORK_NS	(FORK_NS / 8)
#define MOST_ROUNDS	50
#define THREAD_WAIT_NS	(200 * NSEC_PER_MSEC)
#define WHOLE_WAIT_NS	(2 * NSEC_PER_SEC)
#define NAP_US		50
#define WATCH_SIZE	4096

static void detach(struct perf_attach *attach, pid_t tid)
{
	int errnum = errno;

	for_each_ring(ring, attach->rings)
		perf_ring_remove(ring, tid);
	errno = errnum;
}

/* Task records come first on every CPU, so that no sample lacks those that explain it. */
static int open_events(struct perf_attach *attach, pid_t tid, struct error *err)
{
	for_each_ring(ring, attach->rings)
		if (perf_ring_add_tasks(ring, tid, err))
			return -1;
	for_each_ring(ring, attach->rings)
		if (perf_ring_add_events(ring, tid, err))
			return -1;
	for_each_ring(ring, attach->rings)
		perf_ring_start_time(ring, tid);
	return 0;
}

static uint64_t time_run(const struct perf_attach *attach, pid_t tid)
{
	uint64_t sum = 0;

	for_each_ring(ring, attach->rings)
		sum += perf_ring_time_of(ring, tid);
	return sum;
}

/* Until the thread has made a task, or shown that it was not making one. */
static void await_fork(const struct perf_attach *attach, const struct perf_thread *thread,
		       const struct perf_buffer *forks, uint64_t fork_ns, uint64_t give_up)
{
	uint64_t limit = MIN(monotonic_ns() + THREAD_WAIT_NS, give_up), enough = 0;
	pid_t pid = (pid_t)thread->pid, tid = (pid_t)thread->tid;

	while (!perf_buffer_head(forks) && monotonic_ns() < limit && procsnap_is_busy(pid, tid)) {
		uint64_t run = time_run(attach, tid);

		enough = enough ?: run + fork_ns;
		if (run >= enough)
			break;
		usleep(NAP_US);
	}
}

/* Returns 1 if it must be done again. @forks has the thread's, from before it had any event. */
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
		     perf_buffer_glimpse(forks, 0).header.type == PERF_RECORD_FORK;
	perf_read_tasks(attach->rings);

	/* It was in /proc a moment before the record of its birth, and has inherited. */
	if (thread->root != (uint32_t)tid) {
		detach(attach, tid);
		return 0;
	}
	if (!has_forked || opened_at > give_up)
		return 0;
	detach(attach, tid);
	perf_read_tasks(attach->rings);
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
		struct perf_buffer forks = {};
		int errnum;

		/* What is wrong with the thread, its events will tell. */
		perf_buffer_open(&forks, &watch, err);
		result = try_thread(attach, pid, tid, &forks, give_up, err);
		errnum = errno;
		perf_buffer_close(&forks);
		errno = errnum;
	}
	return result;
}

/* A thread that has ended, or one of many that keeps itself private. */
static bool can_do_without(const struct perf_attach *attach, pid_t tid, struct error *err)
{
	if (errno != EACCES && errno != EPERM)
		return errno == ESRCH;
	for (size_t i = 0; i < attach->needed->count; i++) {
		if (attach->needed->items[i] != tid)
			continue;
		error_set(err, STATUS_DENIED,
			  "without the driver you may not sample pid %d: it is another user's, or privileged. Use sudo.",
			  tid);
		errno = EACCES;
		return false;
	}
	return true;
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
	struct pids threads = {};
	int count = 0;

	procsnap_threads(pid, &threads);
	perf_read_tasks(attach->rings);
	for (size_t i = 0; i < threads.count && count >= 0; i++) {
		if (!lacks_events(attach->tasks, threads.items[i]))
			continue;
		if (!attach_thread(attach, pid, threads.items[i], give_up, err))
			count++;
		else if (!can_do_without(attach, threads.items[i], err))
			count = -1;
	}
	free(threads.items);
	return count;
}

int perf_attach(struct perf_attach *attach, struct error *err)
{
	uint64_t give_up = monotonic_ns() + WHOLE_WAIT_NS;
	struct pids processes = {};
	int result = 0;

	for (int round = 0; round < MOST_ROUNDS && result >= 0; round++) {
		bool found = false;

		processes.count = 0;
		attach->list(attach->data, &processes);
		for (size_t i = 0; i < processes.count && result >= 0; i++) {
			result = attach_process(attach, processes.items[i], give_up, err);
			found |= result > 0;
		}
		/* Without the record of its birth, a thread would get its events twice. */
		if (!found || !perf_read_has_room(attach->rings))
			break;
	}
	free(processes.items);
	return result < 0 ? -1 : 0;
}
