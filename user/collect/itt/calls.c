// SPDX-License-Identifier: GPL-2.0
#include "collect/itt/calls.h"

#include "base/util.h"

/* The programs read the tail at each call, so it changes only this often. */
#define RELEASE_EVERY 1024

static const struct itt_call *first_call(const struct itt_calls *calls, uint32_t ring)
{
	return &calls->shared->calls[ring][calls->tails[ring] % ITT_RING_CALLS];
}

/* A call from the future would hold up its ring, so it goes first. */
static uint64_t first_time(struct itt_calls *calls, uint32_t ring)
{
	uint64_t time = __atomic_load_n(&first_call(calls, ring)->time, __ATOMIC_RELAXED);

	calls->damaged |= time > calls->latest;
	return time > calls->latest ? 0 : time;
}

static void sift_down(struct itt_calls *calls, unsigned int at)
{
	struct itt_front *fronts = calls->fronts, moving = fronts[at];

	for (unsigned int child; (child = 2 * at + 1) < calls->nr_fronts; at = child) {
		if (child + 1 < calls->nr_fronts && fronts[child + 1].time < fronts[child].time)
			child++;
		if (moving.time <= fronts[child].time)
			break;
		fronts[at] = fronts[child];
	}
	fronts[at] = moving;
}

static void release(struct itt_calls *calls, uint32_t ring)
{
	__atomic_store_n(&calls->shared->rings[ring].tail, calls->tails[ring], __ATOMIC_RELEASE);
}

void itt_calls_sync(struct itt_calls *calls)
{
	struct itt_shared *shared = calls->shared;

	for (uint32_t ring = 0; ring < ITT_RINGS; ring++) {
		calls->heads[ring] = __atomic_load_n(&shared->rings[ring].head, __ATOMIC_ACQUIRE);
		if (calls->heads[ring] - calls->tails[ring] > ITT_RING_CALLS) {
			calls->tails[ring] = calls->heads[ring];
			calls->damaged = true;
		}
		release(calls, ring);
	}
	calls->latest = monotonic_ns() + NSEC_PER_SEC;
	calls->nr_fronts = 0;
	for (uint32_t ring = 0; ring < ITT_RINGS; ring++)
		if (calls->heads[ring] != calls->tails[ring])
			calls->fronts[calls->nr_fronts++] =
				(struct itt_front){ first_time(calls, ring), ring };
	for (unsigned int i = calls->nr_fronts / 2; i--;)
		sift_down(calls, i);
}

bool itt_calls_next(struct itt_calls *calls, uint64_t until, struct itt_call *call)
{
	struct itt_front *front = calls->fronts;
	uint32_t ring = front->ring;

	if (!calls->nr_fronts || front->time > until)
		return false;
	*call = *first_call(calls, ring);
	/* Only the copy is used from here on. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	call->time = front->time;
	if (++calls->tails[ring] == calls->heads[ring] || !(calls->tails[ring] % RELEASE_EVERY))
		release(calls, ring);
	if (calls->tails[ring] == calls->heads[ring])
		*front = calls->fronts[--calls->nr_fronts];
	else
		front->time = first_time(calls, ring);
	sift_down(calls, 0);
	return true;
}
