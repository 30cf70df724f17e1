// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <sys/prctl.h>

#include "records.h"
#include "session.h"

void session_add(struct session *session, enum sep_event_kind kind)
{
	session->events[session->request.nr_events++] = (struct sep_event){
		.kind = kind,
		.flags = SEP_EVENT_USER | SEP_EVENT_KERNEL,
		.period = kind == SEP_EVENT_CLOCK ? SEP_MIN_CLOCK_PERIOD : 1,
	};
}

void session_plan(struct session *session, enum sep_engine engine, enum sep_generic_event event)
{
	struct sep_reserve *request = &session->request;

	*session = (struct session){ .fd = -1 };
	request->engine = engine;
	request->flags = one_in(4) ? SEP_RESERVE_DATA_MAPS : 0;
	request->events = (uintptr_t)session->events;
	request->ring_size = SEP_MIN_RING_SIZE << below(3);
	request->max_frames = ONE_OF(0, 0, 1, 16, 512);
	request->stack_size = request->max_frames ? ONE_OF(0, 0, 8, PAGE) : 0;
	if (engine == SEP_ENGINE_TIMER) {
		session_add(session, SEP_EVENT_CLOCK);
		return;
	}
	request->nr_events = 1 + below(3);
	for (unsigned int i = 0; i < request->nr_events; i++) {
		session->events[i] = branches_every(SEP_MIN_PERIOD);
		session->events[i].config = event;
		if (i && one_in(2))
			session->events[i].flags = ONE_OF(SEP_EVENT_USER, SEP_EVENT_KERNEL);
		if (one_in(4))
			session->events[i].flags |= SEP_EVENT_NO_JITTER;
		if (one_in(8))
			session->events[i].flags |= SEP_EVENT_NO_STACK;
	}
}

void session_reserve(struct session *session)
{
	const struct sep_refusal *refusal = &session->request.refusal;

	while (ioctl(session->fd, SEP_IOC_RESERVE, &session->request)) {
		require_that(refusal->reason == SEP_REASON_KERNEL,
			     "engine %u is refused for reason %u: CPU %u, register %#x, value %#llx",
			     session->request.engine, refusal->reason, refusal->cpu, refusal->reg,
			     refusal->value);
		histogram("busy", 1);
		usleep(20000);
	}
}

void session_map(struct session *session)
{
	require(session->request.nr_rings <= MAX_RINGS);
	for (unsigned int i = 0; i < session->request.nr_rings; i++) {
		session->rings[i] = map_ring(session->fd, &session->request, i);
		require(session->rings[i] != MAP_FAILED);
	}
}

void session_open(struct session *session)
{
	session->fd = open_device();
	require(session->fd >= 0);
	session_reserve(session);
	session_map(session);
}

void session_do(struct session *session, unsigned long command)
{
	struct sep_sync sync = { .flags = SEP_SYNC_CHECK };

	require_that(!ioctl(session->fd, command, &sync), "ioctl %#lx", command);
	require_that(!(sync.state_flags & (SEP_STATE_DISTURBED | SEP_STATE_CPU_FAILED)),
		     "state %#x: CPU %u, register %#x, value %#llx", sync.state_flags,
		     sync.disturbance.cpu, sync.disturbance.reg, sync.disturbance.value);
}

void session_drain_ring(struct session *session, unsigned int index)
{
	struct sep_ring_control *ring = session->rings[index];
	const struct sep_reserve *request = &session->request;
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE), tail = ring->tail;
	const char *data = (const char *)ring + request->data_offset;

	require(head - tail <= request->ring_size);
	while (tail != head) {
		const struct sep_record *record = (const void *)(data + tail % request->ring_size);

		check_record(record, head - tail, request);
		if (record->type == SEP_RECORD_SAMPLE) {
			session->kept++;
			if (session->inspect)
				session->inspect((const void *)record);
		}
		tail += record->size;
	}
	__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
}

void session_drain(struct session *session)
{
	for (unsigned int i = 0; i < session->request.nr_rings; i++)
		session_drain_ring(session, i);
}

void work(void)
{
	spin(1000 + below(20000));
	prctl(PR_SET_NAME, one_in(2) ? "torture" : "a longer name than fits");
	munmap(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
	sched_yield();
}

void session_sample(struct session *session)
{
	session_do(session, SEP_IOC_START);
	work();
	if (one_in(4))
		session_do(session, SEP_IOC_SYNC);
	if (one_in(2))
		session_drain(session);
	session_do(session, SEP_IOC_STOP);
	histogram("starts", 1);
}

void session_account(struct session *session)
{
	session_do(session, SEP_IOC_RELEASE);
	session_do(session, SEP_IOC_SYNC);
	session_drain(session);
	histogram("kept", session->kept);
	for (unsigned int i = 0; i < session->request.nr_rings; i++) {
		histogram("lost", session->rings[i]->lost_samples);
		histogram("throttles", session->rings[i]->throttles);
	}
}

void session_close(struct session *session)
{
	for (unsigned int i = 0; i < MAX_RINGS && session->rings[i]; i++)
		munmap(session->rings[i], session->request.ring_span);
	close(session->fd);
}

void require_pmu_free(void)
{
	struct sep_collection_info info;
	struct sep_buffer buffer = { .data = (uintptr_t)&info, .size = sizeof(info) };
	int fd = open_device();

	require(!ioctl(fd, SEP_IOC_COLLECTIONS, &buffer) && !buffer.used);
	require(read_number(WATCHDOG) == 1);
	close(fd);
}
