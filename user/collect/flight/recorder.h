/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flight recorder. It keeps the pipeline's segment and the one before, each as long as the
 * window that was asked for. Nothing is symbolized until it is saved.
 */
#ifndef SEP_COLLECT_FLIGHT_RECORDER_H
#define SEP_COLLECT_FLIGHT_RECORDER_H

#include "collect/pipeline.h"

struct flight {
	struct segment previous;
	bool has_dropped;	/* an earlier one has been dropped */
	uint64_t from;		/* once finished: as in struct merge_boundary */
};

/* Begins the next segment when this one is long or large enough, and then returns 1. */
int flight_poll(struct flight *flight, struct pipeline *pipeline, struct error *err);

/* Finishes the segments that hold the latest window. @running is as for pipeline_finish(). */
int flight_finish(struct flight *flight, struct pipeline *pipeline, const char *cause, bool running,
		  struct error *err);
/* After that: writes the window to @out. */
int flight_write(const struct flight *flight, const struct pipeline *pipeline, int out,
		 struct error *err);

#endif
