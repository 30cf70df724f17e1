// SPDX-License-Identifier: GPL-2.0
/* The device's interface: what it refuses, and how a reservation ends. */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "driver/reserve.h"
#include "lib/harness.h"

#define ERRNO_OF(call) ((call) < 0 ? errno : 0)

FIXTURE(device)
{
	int fd;
	struct sep_event event;
	struct sep_reserve request;
};

FIXTURE_SETUP(device)
{
	self->fd = open_device();
	ASSERT_GE(self->fd, 0);
	self->event = branches_every(20000);
	self->request = direct_request(&self->event);
}

FIXTURE_TEARDOWN(device)
{
	close(self->fd);
}

static int try_another_reservation(void)
{
	struct sep_event event = branches_every(20000);
	struct sep_reserve request = direct_request(&event);
	int fd = open_device(), result = ERRNO_OF(ioctl(fd, SEP_IOC_RESERVE, &request));

	close(fd);
	return result;
}

#define EXPECT_REFUSED(errnum, change) do {						\
	struct sep_event event = self->event;						\
	struct sep_reserve request = direct_request(&event);				\
											\
	change;										\
	EXPECT_EQ(errnum, ERRNO_OF(ioctl(self->fd, SEP_IOC_RESERVE, &request)))		\
		TH_LOG("with %s", #change);						\
} while (0)

TEST_F(device, bad_requests)
{
	uint64_t no_cpus = 0;

	EXPECT_REFUSED(EINVAL, request.engine = 0);
	EXPECT_REFUSED(EINVAL, request.engine = 4);
	EXPECT_REFUSED(EINVAL, request.flags = 8);
	EXPECT_REFUSED(EINVAL, request.reserved = 1);
	EXPECT_REFUSED(EINVAL, request.stack_size = 1024);
	EXPECT_REFUSED(EINVAL, request.nr_events = 0);
	EXPECT_REFUSED(EINVAL, request.nr_events = SEP_MAX_EVENTS + 1);
	EXPECT_REFUSED(EINVAL, request.ring_size = 3 * SEP_MIN_RING_SIZE);
	EXPECT_REFUSED(EINVAL, request.ring_size = SEP_MIN_RING_SIZE / 2);
	EXPECT_REFUSED(EINVAL, request.ring_size = 2 * SEP_MAX_RING_SIZE);
	EXPECT_REFUSED(EINVAL, request.max_frames = SEP_MAX_FRAMES + 1);
	EXPECT_REFUSED(EINVAL, (request.cpus = (uintptr_t)&no_cpus, request.cpus_size = 8));
	EXPECT_REFUSED(EFAULT, request.events = 8);
	EXPECT_REFUSED(EINVAL, event.kind = 0);
	EXPECT_REFUSED(EINVAL, event.flags = 0);
	EXPECT_REFUSED(EINVAL, event.flags |= 32);
	EXPECT_REFUSED(EINVAL, event.flags |= SEP_EVENT_MEMORY);
	EXPECT_REFUSED(EINVAL, event.config = 7);
	EXPECT_REFUSED(EINVAL, event.config = 1ULL << 32);
	EXPECT_REFUSED(EINVAL, event.period = SEP_MIN_PERIOD - 1);
	EXPECT_REFUSED(EINVAL, event.period = SEP_MAX_PERIOD + 1);
	EXPECT_REFUSED(EINVAL, event.reserved[1] = 1);
	EXPECT_REFUSED(EINVAL, event.reserved0 = 1);
	EXPECT_REFUSED(EOPNOTSUPP, request.engine = SEP_ENGINE_TIMER);
	/* Pin control, interrupt, any-thread and enable are not the caller's to set. */
	for (int bit = 19; bit <= 22; bit++)
		EXPECT_REFUSED(EINVAL,
			       (event.kind = SEP_EVENT_RAW, event.config = 0xc4 | 1 << bit));
	EXPECT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
}

#define EXPECT_STACK_REFUSED(size) \
	EXPECT_REFUSED(EINVAL, (request.max_frames = 8, request.stack_size = (size)))
#define EXPECT_SHARED_REFUSES(errnum, change) \
	EXPECT_REFUSED(errnum, (request.engine = SEP_ENGINE_SHARED, change))

TEST_F(device, bad_requests_for_parts)
{
	EXPECT_STACK_REFUSED(1028);
	EXPECT_STACK_REFUSED(SEP_MIN_RING_SIZE / 8 * 5);
	EXPECT_STACK_REFUSED(SEP_MAX_STACK_SIZE + 8);
	EXPECT_STACK_REFUSED(UINT32_MAX - 7);
	EXPECT_REFUSED(EINVAL, (event.kind = SEP_EVENT_SWITCH, event.config = 0));
	EXPECT_REFUSED(EINVAL, (event.kind = SEP_EVENT_CLOCK, event.config = 0, event.precise = 1));
	EXPECT_REFUSED(ENOSPC, event.counters = 1U << 20);
	EXPECT_REFUSED(EOPNOTSUPP, event.precise = 1);
	EXPECT_REFUSED(EOPNOTSUPP, event.config1 = 1);
	EXPECT_SHARED_REFUSES(EINVAL, event.precise = 4);
	EXPECT_SHARED_REFUSES(EINVAL, event.alias_of = 1);
	EXPECT_SHARED_REFUSES(EINVAL, event.branches = SEP_BRANCH_USER);
	EXPECT_SHARED_REFUSES(EINVAL, event.branches = SEP_BRANCH_ANY | 1U << 2);
	EXPECT_SHARED_REFUSES(EOPNOTSUPP, event.branches = SEP_BRANCH_CALL_STACK);
	/* A second unit mask, which perf would drop here. AMD's event selects have no such bit. */
	EXPECT_SHARED_REFUSES(__builtin_cpu_is("amd") ? EINVAL : EOPNOTSUPP,
			      (event.kind = SEP_EVENT_RAW, event.config = 0xc4 | 1ULL << 40));
}

/* Type 1 is perf's software PMU, and its event 0 the clock: both would count. */
TEST_F(device, a_pmu_type_reaches_no_other_pmu)
{
	struct sep_ring_control *ring;

	self->event = (struct sep_event){ SEP_EVENT_RAW, SEP_EVENT_USER | SEP_EVENT_KERNEL, 0,
					  100000, .pmu_type = 1 };
	self->request.engine = SEP_ENGINE_SHARED;
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
	ring = map_ring(self->fd, &self->request, 0);
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_START));
	spin(1000000);
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_STOP));
	EXPECT_EQ(0, ring->counts[0]);
}

TEST_F(device, calls_out_of_order)
{
	EXPECT_EQ(EBADFD, ERRNO_OF(ioctl(self->fd, SEP_IOC_START)));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(ENOTTY, ERRNO_OF(ioctl(self->fd, _IO(SEP_IOC_MAGIC, 200))));
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
	EXPECT_EQ(MAP_FAILED, (void *)map_ring(self->fd, &self->request, self->request.nr_rings));
	EXPECT_EQ(MAP_FAILED,
		  mmap(NULL, self->request.ring_span, PROT_READ, MAP_PRIVATE, self->fd, 0));
	EXPECT_EQ(EALREADY, ERRNO_OF(ioctl(self->fd, SEP_IOC_RESERVE, &self->request)));
	EXPECT_EQ(0, ioctl(self->fd, SEP_IOC_RELEASE));
	EXPECT_EQ(ESHUTDOWN, ERRNO_OF(ioctl(self->fd, SEP_IOC_START)));
}

TEST_F(device, structures_of_other_sizes)
{
	struct {
		struct sep_reserve known;
		uint64_t later;
	} longer = { self->request, 1 };
	unsigned long reserve = _IOWR(SEP_IOC_MAGIC, _IOC_NR(SEP_IOC_RESERVE), typeof(longer));
	uint32_t shorter[3] = { 0, 0, 77 };

	EXPECT_EQ(0,
		  ioctl(self->fd, _IOR(SEP_IOC_MAGIC, _IOC_NR(SEP_IOC_INFO), uint64_t), shorter));
	EXPECT_EQ(SEP_ABI_VERSION, shorter[0]);
	EXPECT_EQ(77, shorter[2]);
	EXPECT_EQ(E2BIG, ERRNO_OF(ioctl(self->fd, reserve, &longer)));
	longer.later = 0;
	EXPECT_EQ(0, ioctl(self->fd, reserve, &longer));
}

TEST_F(device, last_close_releases)
{
	void *ring;

	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_START));
	ring = map_ring(self->fd, &self->request, 0);
	close(self->fd);
	EXPECT_EQ(EBUSY, try_another_reservation());
	munmap(ring, self->request.ring_span);
	EXPECT_EQ(0, try_another_reservation());
}

TEST_F(device, owners_death_releases_a_file_that_stays_open)
{
	struct pollfd hangup = { .fd = self->fd };
	pid_t owner = fork();
	int status;

	if (!owner) {
		if (!ioctl(self->fd, SEP_IOC_RESERVE, &self->request) &&
		    !ioctl(self->fd, SEP_IOC_START))
			raise(SIGSTOP);
		_exit(1);
	}
	ASSERT_EQ(owner, waitpid(owner, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	EXPECT_EQ(EBUSY, try_another_reservation());
	kill(owner, SIGKILL);
	ASSERT_EQ(1, poll(&hangup, 1, 20000));
	EXPECT_EQ(POLLHUP, hangup.revents);
	EXPECT_EQ(0, try_another_reservation());
}

static void stay_on_cpu0(struct __test_metadata *_metadata)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));
}

/* A fixed amount of work would not do: the driver throttles a guest whose host is busy. */
static void spin_until(const __u64 *count, uint64_t least)
{
	for (int i = 0; i < 100000 && __atomic_load_n(count, __ATOMIC_ACQUIRE) < least; i++)
		spin(20000);
}

TEST_F(device, poll_wakes_and_a_wild_tail_only_loses_samples)
{
	struct pollfd readable = { .fd = self->fd, .events = POLLIN };
	struct sep_ring_control *ring;
	uint64_t head;

	stay_on_cpu0(_metadata);
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
	ring = map_ring(self->fd, &self->request, 0);
	EXPECT_EQ(0, poll(&readable, 1, 0));
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_START));
	if (!fork()) {
		usleep(100000);
		spin_until(&map_ring(self->fd, &self->request, 0)->head,
			   self->request.ring_size / 8);
		_exit(0);
	}
	EXPECT_EQ(1, poll(&readable, 1, 20000));
	wait(NULL);

	ring->tail = UINT64_MAX / 3;
	head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	spin_until(&ring->lost_samples, ring->lost_samples + 100);
	EXPECT_EQ(head, __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE));
	EXPECT_GT(ring->lost_samples, 0);
}

/* An edge-triggered event proves that the driver woke us; a level-triggered one would not. */
TEST_F(device, a_ring_that_refuses_a_sample_wakes_its_reader)
{
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	int watch = epoll_create1(0);
	struct sep_ring_control *ring;

	stay_on_cpu0(_metadata);
	self->request.ring_size = 4U << 20;
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
	ring = map_ring(self->fd, &self->request, 0);
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_START));
	spin_until(&ring->head, 1);
	ASSERT_EQ(0, epoll_ctl(watch, EPOLL_CTL_ADD, self->fd, &edge));
	ASSERT_EQ(0, epoll_wait(watch, &edge, 1, 0));

	ring->tail = -(uint64_t)self->request.ring_size;
	spin_until(&ring->lost_samples, 1);
	EXPECT_EQ(1, epoll_wait(watch, &edge, 1, 20000));
	close(watch);
}

TEST_F(device, bad_targets)
{
	uint32_t nobody = 4000000, us = (uint32_t)getpid();

	EXPECT_REFUSED(EINVAL, request.nr_pids = 1);
	EXPECT_REFUSED(EINVAL, request.pids = (uintptr_t)&us);
	EXPECT_REFUSED(EINVAL, (request.pids = (uintptr_t)&us, request.nr_pids = SEP_MAX_PIDS + 1));
	EXPECT_REFUSED(EFAULT, (request.pids = 8, request.nr_pids = 1));
	EXPECT_REFUSED(ESRCH, (request.pids = (uintptr_t)&nobody, request.nr_pids = 1));
	EXPECT_REFUSED(EINVAL, request.cgroup_fd = 1);
	EXPECT_REFUSED(EBADF, (request.flags = SEP_RESERVE_CGROUP, request.cgroup_fd = 9999));
	EXPECT_REFUSED(EBADF, (request.flags = SEP_RESERVE_CGROUP, request.cgroup_fd = self->fd));
}

TEST_F(device, a_request_of_interface_1_is_served)
{
	const size_t size = offsetof(struct sep_reserve, pids);

	self->request.nr_pids = 1;
	ASSERT_EQ(0, ioctl(self->fd, _IOC(_IOC_READ | _IOC_WRITE, SEP_IOC_MAGIC, 1, size),
			   &self->request));
	EXPECT_EQ(1, self->request.nr_pids);
	EXPECT_EQ(0, ioctl(self->fd, SEP_IOC_START));
}

TEST_F(device, a_deadline_releases)
{
	struct sep_deadline never = { UINT64_MAX }, far = { INT64_MAX }, past = { 1 };
	struct pollfd hangup = { self->fd, 0, 0 };
	struct sep_sync sync = {};

	EXPECT_EQ(EBADFD, ERRNO_OF(ioctl(self->fd, SEP_IOC_DEADLINE, &far)));
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_RESERVE, &self->request));
	EXPECT_EQ(EINVAL, ERRNO_OF(ioctl(self->fd, SEP_IOC_DEADLINE, &never)));
	EXPECT_EQ(0, ioctl(self->fd, SEP_IOC_DEADLINE, &far));
	EXPECT_EQ(EBUSY, try_another_reservation());
	EXPECT_EQ(0, ioctl(self->fd, SEP_IOC_DEADLINE, &past));
	ASSERT_EQ(1, poll(&hangup, 1, 20000));
	ASSERT_EQ(0, ioctl(self->fd, SEP_IOC_SYNC, &sync));
	EXPECT_EQ(SEP_PHASE_RELEASED, sync.phase);
	EXPECT_TRUE(sync.state_flags & SEP_STATE_EXPIRED);
	EXPECT_EQ(ESHUTDOWN, ERRNO_OF(ioctl(self->fd, SEP_IOC_DEADLINE, &far)));
	EXPECT_EQ(0, try_another_reservation());
}

TEST_F(device, fitted_rings_leave_room_for_others)
{
	struct sep_event clock = { SEP_EVENT_CLOCK, SEP_EVENT_USER, 0, 1000000, .config1 = 0 };
	struct sep_reserve request;

	for (int i = 0; i < 20; i++) {
		request = direct_request(&clock);
		request.engine = SEP_ENGINE_TIMER;
		request.flags = SEP_RESERVE_FIT_RINGS;
		request.ring_size = SEP_MAX_RING_SIZE;
		ASSERT_EQ(0, ioctl(open_device(), SEP_IOC_RESERVE, &request));
	}
	EXPECT_LT(request.ring_size, SEP_MAX_RING_SIZE / 16);
	EXPECT_GT(request.ring_span, request.ring_size);
}

TEST_F(device, collections_are_limited)
{
	struct sep_event clock = { SEP_EVENT_CLOCK, SEP_EVENT_USER, 0, 1000000, .config1 = 0 };

	for (int i = 0; i <= SEP_MAX_COLLECTIONS; i++) {
		struct sep_reserve request = direct_request(&clock);

		request.engine = SEP_ENGINE_TIMER;
		ioctl(open_device(), SEP_IOC_RESERVE, &request);
		EXPECT_EQ(i < SEP_MAX_COLLECTIONS ? 0 : SEP_REASON_TOO_MANY,
			  request.refusal.reason);
	}
}

TEST_F(device, released_rings_still_count_against_the_memory_limit)
{
	struct sep_event clock = { SEP_EVENT_CLOCK, SEP_EVENT_USER, 0, 1000000, .config1 = 0 };
	uint64_t quarter = (uint64_t)sysconf(_SC_PHYS_PAGES) * 4096 / 4, taken = 0;
	struct sep_reserve request = direct_request(&clock);
	int fd = open_device();

	request.engine = SEP_ENGINE_TIMER;
	request.ring_size = SEP_MAX_RING_SIZE / 2;
	for (; !ioctl(fd, SEP_IOC_RESERVE, &request); fd = open_device()) {
		ioctl(fd, SEP_IOC_RELEASE);
		taken += (uint64_t)request.nr_rings * request.ring_size;
		ASSERT_LE(taken, quarter);
	}
	EXPECT_EQ(ENOMEM, errno);
	EXPECT_GT(taken, 0);
}

TEST_HARNESS_MAIN
