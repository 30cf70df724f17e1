// SPDX-License-Identifier: GPL-2.0
/* The smallest periods and the largest rings that the driver grants. */
#include "session.h"

#define CGROUP "/sys/fs/cgroup/trial/"
/* How many collections sample at once, each at the top rate. */
#define CROWD 16

static void refuse_below(struct session *session)
{
	session->fd = open_device();
	session->events[0].period--;
	require(ERRNO_OF(ioctl(session->fd, SEP_IOC_RESERVE, &session->request)) == EINVAL);
	session->events[0].period++;
	close(session->fd);
}

/* The most events allowed, multiplexed, each with the deepest stacks. */
static void plan_most_events(struct session *session, enum sep_engine engine)
{
	session_plan(session, engine, UNACCOUNTED);
	session->request.nr_events = SEP_MAX_EVENTS - 2;
	for (unsigned int i = 1; i < session->request.nr_events; i++)
		session->events[i] = session->events[0];
	session_add(session, SEP_EVENT_CLOCK);
	session_add(session, SEP_EVENT_SWITCH);
	session->request.max_frames = SEP_MAX_FRAMES;
	session->request.ring_size = 8 * SEP_MIN_RING_SIZE;
}

/* The work ends only if sampling leaves the CPU some time. */
static void work_beside(struct session *sessions, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		refuse_below(&sessions[i]);
		session_open(&sessions[i]);
	}
	for (unsigned int i = 0; i < count; i++)
		session_do(&sessions[i], SEP_IOC_START);
	for (unsigned int i = 0; i < count; i++) {
		do {
			work();
			session_drain(&sessions[i]);
		} while (!sessions[i].kept);
	}
	for (unsigned int i = 0; i < count; i++)
		session_do(&sessions[i], SEP_IOC_STOP);
	for (unsigned int i = 0; i < count; i++) {
		session_account(&sessions[i]);
		session_close(&sessions[i]);
	}
	histogram("collections", count);
}

void trial_periods(unsigned int count)
{
	static struct session sessions[CROWD];

	while (count--) {
		plan_most_events(sessions, SEP_ENGINE_DIRECT);
		work_beside(sessions, 1);
		plan_most_events(sessions, SEP_ENGINE_SHARED);
		work_beside(sessions, 1);
		for (unsigned int i = 0; i < CROWD; i++)
			session_plan(&sessions[i], i ? SEP_ENGINE_TIMER : SEP_ENGINE_DIRECT,
				     UNACCOUNTED);
		work_beside(sessions, CROWD);
	}
}

static int reserve_rings(struct session *session, uint32_t size)
{
	session_plan(session, SEP_ENGINE_TIMER, UNACCOUNTED);
	session->request.ring_size = size;
	session->request.max_frames = SEP_MAX_FRAMES;
	session->request.stack_size = SEP_MAX_STACK_SIZE;
	session->fd = open_device();
	return ERRNO_OF(ioctl(session->fd, SEP_IOC_RESERVE, &session->request));
}

static void require_refusal(uint32_t size, int error)
{
	struct session session;

	require(reserve_rings(&session, size) == error);
	session_close(&session);
}

/* A quarter of the guest's memory holds one set of the largest rings, and not one and a half. */
void trial_rings(unsigned int unused __attribute__((unused)))
{
	uint64_t before = read_number(CGROUP "memory.current"), charged;
	struct session session;

	drop_privilege();
	require_refusal(2 * SEP_MAX_RING_SIZE, EINVAL);
	write_file(CGROUP "memory.max", "16M");
	require_refusal(SEP_MAX_RING_SIZE, ENOMEM);
	write_file(CGROUP "memory.max", "max");

	require(!reserve_rings(&session, SEP_MAX_RING_SIZE));
	charged = read_number(CGROUP "memory.current") - before;
	histogram("mapped", (uint64_t)session.request.nr_rings * session.request.ring_span);
	histogram("charged", charged);
	require_refusal(SEP_MAX_RING_SIZE / 2, ENOMEM);
	session_map(&session);
	session_do(&session, SEP_IOC_START);
	while (!session.kept) {
		work();
		session_drain(&session);
	}
	session_account(&session);
	require_refusal(SEP_MAX_RING_SIZE / 2, ENOMEM);
	session_close(&session);
}
