// SPDX-License-Identifier: GPL-2.0
#include "source/request.h"

#define PLAIN_RING_SIZE		(512U << 10)
#define FRAMES_RING_SIZE	(2U << 20)
/* Every occurrence of a software event is a sample, which can be millions a second. */
#define STORM_RING_SIZE		(8U << 20)
#define COPIES_RING_SIZE	(16U << 20)
/* Samples a second for which the smaller ring holds the copies that are made until rules come. */
#define FRAMES_RING_FREQUENCY	1000

/* Nothing is known of the rate of context switches, or of an event whose period was given. */
static bool follows_frequency(const struct request *request, const struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++) {
		const struct event *event = &events->events[i];

		if (!event->counted_only &&
		    (event->spec.kind == SEP_EVENT_SWITCH || !event->from_frequency))
			return false;
	}
	return !request->events.period_factor || request->events.period_factor >= 1;
}

static bool samples_software(const struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++)
		if (!events->events[i].counted_only && event_is_software(&events->events[i].spec))
			return true;
	return false;
}

uint32_t request_ring_size(const struct request *request, const struct event_list *events,
			   bool walks)
{
	uint32_t size = FRAMES_RING_SIZE;

	if (request->ring_size)
		return request->ring_size;
	if (request->stacks != STACKS_DWARF && samples_software(events))
		return STORM_RING_SIZE;
	if (request->stacks != STACKS_DWARF)
		return request->stacks ? FRAMES_RING_SIZE : PLAIN_RING_SIZE;
	walks &= follows_frequency(request, events);
	for (unsigned int served = FRAMES_RING_FREQUENCY;
	     size < COPIES_RING_SIZE && (!walks || served < request->frequency); served *= 2)
		size *= 2;
	return size;
}
