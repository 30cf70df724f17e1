// SPDX-License-Identifier: GPL-2.0
#include "collect/flight/recorder.h"

int flight_poll(struct flight *flight, struct pipeline *pipeline, struct error *err)
{
	const struct delivery *delivery = &pipeline->request->delivery;
	const struct segment *segment = &pipeline->segment;

	if (segment->end - segment->start < delivery->ring_ns &&
	    file_size(segment->fd) < delivery->data_limit / 2)
		return 0;
	flight->has_dropped = flight->previous.recorder;
	segment_close(&flight->previous);
	if (pipeline_rotate(pipeline, &flight->previous, err))
		return -1;
	/* Writes its open off-CPU intervals now, or a killed run would have only their ends. */
	recorder_marker(flight->previous.recorder, TB7_MARKER_PAUSE, flight->previous.end, "");
	return recorder_flush(flight->previous.recorder, flight->previous.end, err) ?: 1;
}

static void notice_shortfall(const struct pipeline *pipeline, uint64_t kept_ns)
{
	char __autofree *text =
		xasprintf("only the last %.1f s of the %g s of -ring-buffer fitted in its memory. Raise -data-limit, or sample less often.",
			  (double)kept_ns / NSEC_PER_SEC,
			  (double)pipeline->request->delivery.ring_ns / NSEC_PER_SEC);

	recorder_notice(pipeline->segment.recorder, "ring_full", text);
}

int flight_finish(struct flight *flight, struct pipeline *pipeline, const char *cause, bool running,
		  struct error *err)
{
	struct segment *previous = &flight->previous, *current = &pipeline->segment;
	uint64_t start = previous->recorder ? previous->start : current->start;
	uint64_t ring_ns = pipeline->request->delivery.ring_ns;

	if (current->end >= start + ring_ns) {
		flight->from = current->end - ring_ns;
	} else if (flight->has_dropped) {
		flight->from = start;
		notice_shortfall(pipeline, current->end - start);
	}
	if (flight->from >= current->start)
		segment_close(previous);
	if (previous->recorder && pipeline_finish(pipeline, previous, cause, running, err))
		return -1;
	return pipeline_finish(pipeline, current, cause, running, err);
}

int flight_write(const struct flight *flight, const struct pipeline *pipeline, int out,
		 struct error *err)
{
	const struct segment *segments[] = { &flight->previous, &pipeline->segment };
	struct merge_boundary boundary = pipeline_joint(pipeline, flight->from);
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
	result = result ?: merge_segments(profiles, count, &boundary, out, err);
	while (count)
		profile_free(profiles[--count]);
	return result;
}
