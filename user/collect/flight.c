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
	return intake_rotate(intake, &flight->previous, err);
}

static void notice_shortfall(const struct intake *intake, uint64_t kept_ns)
{
	char *text = xasprintf("only the last %.1f s of the %g s of -ring-buffer fitted in its memory. Raise -data-limit, or sample less often.",
			       (double)kept_ns / NSEC_PER_SEC,
			       (double)intake->request->delivery.ring_ns / NSEC_PER_SEC);

	recorder_notice(intake->segment.recorder, "ring_full", text);
	free(text);
}

int flight_save(struct flight *flight, struct intake *intake, const char *cause, bool running,
		int out, struct error *err)
{
	const struct segment *segments[] = { &flight->previous, &intake->segment };
	uint64_t ring_ns = intake->request->delivery.ring_ns, end = intake->segment.end;
	struct merge_joint joint = { survivors_are_same, roster_survivors(intake->roster), 0 };
	size_t first = !flight->previous.recorder, count = 0;
	uint64_t start = segments[first]->start;
	struct profile *profiles[ARRAY_SIZE(segments)];
	int result = 0;

	if (end > start + ring_ns) {
		joint.from = end - ring_ns;
	} else if (flight->forgetful) {
		joint.from = start;
		notice_shortfall(intake, end - start);
	}
	if (joint.from >= intake->segment.start)
		first = 1;
	for (size_t i = first; i < ARRAY_SIZE(segments) && !result; i++) {
		profiles[count] = intake_finish(intake, segments[i], cause, running, err) ? NULL :
				  profile_load(segments[i]->fd, "the ring buffer", err);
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
