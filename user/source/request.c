// SPDX-License-Identifier: GPL-2.0
#include "source/request.h"

#define PLAIN_RING_SIZE		(512U << 10)
#define FRAMES_RING_SIZE	(2U << 20)
#define COPIES_RING_SIZE	(16U << 20)
/* Samples a second for which the smaller ring holds the copies that are made until rules come. */
#define FRAMES_RING_FREQUENCY	1000

uint32_t request_ring_size(const struct request *request, const struct event_list *events,
			   bool walks)
{
	uint32_t size = FRAMES_RING_SIZE;

	if (request->ring_size)
		return request->ring_size;
	if (request->stacks != STACKS_DWARF)
		return request->stacks ? FRAMES_RING_SIZE : PLAIN_RING_SIZE;
	/* No frequency bounds the rate of context switches. */
	for (unsigned int i = 0; i < events->count; i++)
		walks &= events->events[i].spec.kind != SEP_EVENT_SWITCH;
	for (unsigned int served = FRAMES_RING_FREQUENCY;
	     size < COPIES_RING_SIZE && (!walks || served < request->frequency); served *= 2)
		size *= 2;
	return size;
}
