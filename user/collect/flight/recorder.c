// SPDX-License-Identifier: GPL-2.0
#include "collect/flight.h"

#include "collect/roster.h"
#include "profile/merge.h"

int flight_tend(struct flight *flight, struct intake *intake, struct error *err)
{
	const struct delivery *delivery = &intake->request->delivery;
	const struct segment *segment = &intake->segment;

	if (segment->end - segment->start < delivery->ring_ns &&
	    segment_size(segment) < delivery->data_limit / 2)
		return 0;
	flight->forgetful = flight->previous.recorder;
	segment_close(&flight->previous);
	if (intake_rotate(intake, &flight->previous, err))
		return -1;
	/* The next segment has taken over its waits, and a killed run would lack their start. */
	recorder_moment(flight->previous.recorder, RECORDER_PAUSE, flight->previous.end, "");
	return recorder_flush(flight->previous.recorder, flight->previous.end, err) ?: 1;
}

static void notice_shortfall(const struct intake *intake, uint64_t kept_ns)
{
	char *text = xasprintf("only the last %.1f s of the %g s of -ring-buffer fitted in its memory. Raise -data-limit, or sample less often.",
			       (double)kept_ns / NSEC_PER_SEC,
			       (double)intake->request->delivery.ring_ns / NSEC_PER_SEC);

	recorder_notice(intake->segment.recorder, "ring_full", text);
	free(text);
}

int flight_finish(struct flight *flight, struct intake *intake, const char *cause, bool running,
		  struct error *err)
{
	struct segment *previous = &flight->previous, *current = &intake->segment;
	uint64_t start = previous->recorder ? previous->start : current->start;
	uint64_t ring_ns = intake->request->delivery.ring_ns;

	if (current->end >= start + ring_ns) {
		flight->from = current->end - ring_ns;
	} else if (flight->forgetful) {
		flight->from = start;
		notice_shortfall(intake, current->end - start);
	}
	if (flight->from >= current->start)
		segment_close(previous);
	if (previous->recorder && intake_finish(intake, previous, cause, running, err))
		return -1;
	return intake_finish(intake, current, cause, running, err);
}

int flight_write(const struct flight *flight, const struct intake *intake, int out,
		 struct error *err)
{
	const struct segment *segments[] = { &flight->previous, &intake->segment };
	struct merge_joint joint = {
		survivors_are_same, roster_survivors(intake->roster), flight->from
	};
	struct profile *profiles[ARRAY_SIZE(segments)];
	size_t count = 0;
	int result = 0;

	for (size_t i = !segments[0]->recorder; i < ARRAY_SIZE(segments) && !result; i++) {
		profiles[count] = profile_load(segments[i]->fd, "the ring buffer", err);
		if (profiles[count])
			count++;
		else
			result = -1;
	}
	if (!result)
		result = merge_segments(profiles, count, &joint, out, err);
	while (count)
		profile_free(profiles[--count]);
	return result;
}
