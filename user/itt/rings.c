// SPDX-License-Identifier: GPL-2.0
/*
 * No thread has a ring of its own. It stays with one until it finds that busy or full, and then
 * moves on to the next. So there is nothing to give back when a thread ends, any number of threads
 * can call, and one thread's burst can use all the memory.
 */
#include "itt/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "itt/link.h"

#define NS_PER_SEC	UINT64_C(1000000000)
#define NAP_NS		200000
/* A collector that lives, but cannot be reached, still drains twice a second. */
#define PATIENCE_NS	(2 * NS_PER_SEC)
#define FOREIGN_OWNER	UINT32_MAX

static struct {
	uint32_t pid;		/* 0 until the next two are known */
	bool is_foreign;	/* its ids are not those that the collector sees */
	uint64_t clock_offset;	/* of its time namespace */
	bool has_given_up;
} process;

static __thread struct caller {
	uint32_t tid;		/* 0 until its first call */
	uint32_t ring;
	uint64_t time;		/* of its last call */
} caller;

static uint64_t read_clock_offset(void)
{
	int fd = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
	char text[128] = "", *at;
	uint64_t seconds;

	if (fd < 0)
		return 0;
	at = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "monotonic") : NULL;
	close(fd);
	if (!at)
		return 0;
	seconds = (uint64_t)strtoll(at + strlen("monotonic"), &at, 10);
	return seconds * NS_PER_SEC + strtoull(at, NULL, 10);
}

static void identify_process(void)
{
	struct stat status;
	int errnum = errno;

	process.clock_offset = read_clock_offset();
	process.is_foreign = !stat("/proc/self/ns/pid", &status) &&
			     status.st_ino != link_memory->pid_namespace;
	__atomic_store_n(&process.pid, (uint32_t)getpid(), __ATOMIC_RELEASE);
	errno = errnum;
}

static struct caller *identify(void)
{
	struct caller *self = &caller;

	if (__builtin_expect(self->tid, 1))
		return self;
	if (!__atomic_load_n(&process.pid, __ATOMIC_ACQUIRE))
		identify_process();
	self->tid = (uint32_t)syscall(SYS_gettid);
	self->ring = self->tid % ITT_RINGS;
	return self;
}

static void forget_identity(void)
{
	process.pid = 0;
	caller = (struct caller){};
}

void rings_open(void)
{
	identify_process();
	pthread_atfork(NULL, NULL, forget_identity);
}

static uint64_t read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SEC + (uint64_t)now.tv_nsec - process.clock_offset;
}

uint64_t rings_now(void)
{
	identify();
	return read_clock();
}

uint32_t rings_tid(void)
{
	return identify()->tid;
}

static bool is_over(void)
{
	return __atomic_load_n(&link_memory->closed, __ATOMIC_RELAXED) ||
	       __atomic_load_n(&process.has_given_up, __ATOMIC_RELAXED);
}

static void wake_collector(void)
{
	if (__atomic_load_n(&link_memory->wake, __ATOMIC_RELAXED) &&
	    __atomic_exchange_n(&link_memory->wake, 0, __ATOMIC_RELAXED))
		link_request(ITT_WAKE);
}

static bool change_owner(struct itt_ring *ring, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&ring->owner, &from, to, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static bool try_put(struct caller *self, struct itt_call *call)
{
	struct itt_ring *ring = &link_memory->rings[self->ring];
	struct itt_call *calls = link_memory->calls[self->ring];
	uint32_t head, used;

	if (!change_owner(ring, 0, process.is_foreign ? FOREIGN_OWNER : self->tid))
		return false;
	head = ring->head;
	used = head - __atomic_load_n(&ring->tail, __ATOMIC_ACQUIRE);
	if (used < ITT_RING_CALLS) {
		/* Only their times order a thread's calls in two rings, so no two are equal. */
		call->time = read_clock();
		if (call->time <= self->time)
			call->time = self->time + 1;
		self->time = call->time;
		calls[head % ITT_RING_CALLS] = *call;
		__atomic_store_n(&ring->head, head + 1, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&ring->owner, 0, __ATOMIC_RELEASE);
	if (used >= ITT_RING_CALLS / 2)
		wake_collector();
	return used < ITT_RING_CALLS;
}

static bool try_all(struct caller *self, struct itt_call *call)
{
	for (unsigned int i = 0; i < ITT_RINGS; i++) {
		if (try_put(self, call))
			return true;
		self->ring = (self->ring + 1) % ITT_RINGS;
	}
	return false;
}

/* A thread that is killed within a call keeps its ring. */
static void free_orphaned_rings(void)
{
	for (unsigned int i = 0; i < ITT_RINGS && !process.is_foreign; i++) {
		uint32_t owner = __atomic_load_n(&link_memory->rings[i].owner, __ATOMIC_RELAXED);

		if (owner && owner != FOREIGN_OWNER && getpgid((pid_t)owner) < 0 && errno == ESRCH)
			change_owner(&link_memory->rings[i], owner, 0);
	}
}

static void give_up(void)
{
	if (!__atomic_exchange_n(&process.has_given_up, true, __ATOMIC_RELAXED))
		__atomic_fetch_add(&link_memory->abandoned, 1, __ATOMIC_RELAXED);
}

static void wait_to_put(struct caller *self, struct itt_call *call)
{
	uint64_t start = read_clock(), reached = start;
	int errnum = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	do {
		if (link_request(ITT_WAKE))
			reached = read_clock();
		else if (read_clock() - reached > PATIENCE_NS)
			give_up();
		free_orphaned_rings();
		nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	} while (!is_over() && !try_all(self, call));
	__atomic_fetch_add(&link_memory->waited_ns, read_clock() - start, __ATOMIC_RELAXED);
	pthread_setcancelstate(cancel_state, NULL);
	errno = errnum;
}

void rings_put(enum itt_op op, uint32_t domain, uint32_t name, uint64_t id)
{
	struct caller *self = identify();
	struct itt_call call = { 0, id, process.pid, self->tid, name, domain, op };

	if (is_over())
		return;
	if (op <= ITT_DETACH && link_memory->synchronous) {
		if (!link_request(op))
			give_up();
	} else if (op > ITT_DETACH && process.is_foreign) {
		__atomic_store_n(&link_memory->foreign, 1, __ATOMIC_RELAXED);
	} else if (!try_all(self, &call)) {
		wait_to_put(self, &call);
	}
}
