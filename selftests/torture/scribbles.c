// SPDX-License-Identifier: GPL-2.0
/* Garbage written into the rings while they fill. It may harm only that reader's own data. */
#include <poll.h>
#include <pthread.h>
#include <stddef.h>

#include "session.h"

#define BURSTS	8
#define BURST	200

static void scribble(struct session *session)
{
	const struct sep_reserve *request = &session->request;
	struct sep_ring_control *ring = session->rings[below(request->nr_rings)];
	size_t at = ONE_OF(offsetof(struct sep_ring_control, tail), 0, below(sizeof(*ring)),
			   below(request->ring_span));
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_RELAXED);
	uint64_t value = ONE_OF(any(), 0, UINT64_MAX, INT64_MAX, head, head + 8, head - below(64),
				head - request->ring_size, head - request->ring_size / 4 * 3ULL);

	__atomic_store_n((uint64_t *)ring + at / 8, value, __ATOMIC_RELAXED);
}

static void *scribble_on(void *session)
{
	seed(((struct session *)session)->request.id);
	for (int left = BURSTS * BURST; left--;)
		scribble(session);
	return NULL;
}

static void scribble_while_sampling(struct session *session)
{
	struct pollfd wait = { .fd = session->fd, .events = POLLIN };
	struct sep_sync sync = { .flags = SEP_SYNC_COUNTS };
	pthread_t thread;

	session_do(session, SEP_IOC_START);
	require(!pthread_create(&thread, NULL, scribble_on, session));
	for (int burst = 0; burst < BURSTS; burst++) {
		for (int left = BURST; left--;)
			scribble(session);
		work();
		require(poll(&wait, 1, 0) >= 0 && !ioctl(session->fd, SEP_IOC_SYNC, &sync));
	}
	pthread_join(thread, NULL);
	session_do(session, SEP_IOC_STOP);
	histogram("words", 2ULL * BURSTS * BURST);
}

/* The driver keeps its own head, and stores it with each record, whether that fits or not. */
static void recover(struct session *session)
{
	for (unsigned int i = 0; i < session->request.nr_rings; i++) {
		session->rings[i]->head = UINT64_MAX;
		session->rings[i]->tail = UINT64_MAX / 2;
	}
	work();
	while (!session->kept) {
		for (unsigned int i = 0; i < session->request.nr_rings; i++) {
			struct sep_ring_control *ring = session->rings[i];

			if (ring->tail == UINT64_MAX / 2 && ring->head != UINT64_MAX)
				ring->tail = ring->head;
			else if (ring->tail != UINT64_MAX / 2)
				session_drain_ring(session, i);
		}
		/* At this period perf can leave an AMD counter overflowed, until a restart. */
		session_do(session, SEP_IOC_START);
		work();
		session_do(session, SEP_IOC_STOP);
	}
}

void trial_scribbles(unsigned int count)
{
	struct session session, bystander;

	session_plan(&bystander, SEP_ENGINE_TIMER, UNACCOUNTED);
	bystander.events[0].period = 10000000;
	session_open(&bystander);
	session_do(&bystander, SEP_IOC_START);
	for (unsigned int round = 0; round < count || !bystander.kept; round++) {
		session_plan(&session, SEP_ENGINE_DIRECT + round % 3, UNACCOUNTED);
		if (one_in(3))
			session_add(&session, SEP_EVENT_SWITCH);
		session_open(&session);
		scribble_while_sampling(&session);
		recover(&session);
		session_close(&session);
		session_drain(&bystander);
		histogram("rounds", 1);
	}
	session_close(&bystander);
}
