/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flight recorder. It keeps the intake's segment and the one before, each
 * as long as the stretch that was asked for. Nothing is named until it is saved.
 */
#ifndef SEP_COLLECT_FLIGHT_H
#define SEP_COLLECT_FLIGHT_H

#include "collect/intake.h"

struct flight {
	struct segment previous;
	bool forgetful;		/* an earlier one has been dropped */
	uint64_t from;		/* once finished: as in struct merge_joint */
};

/* Begins the next segment when this one is long or large enough, and then returns 1. */
int flight_tend(struct flight *flight, struct intake *intake, struct error *err);

/* Finishes the segments that hold the latest stretch. @running is as for intake_finish(). */
int flight_finish(struct flight *flight, struct intake *intake, const char *cause, bool running,
		  struct error *err);
/* After that: writes the stretch to @out. */
int flight_write(const struct flight *flight, const struct intake *intake, int out,
		 struct error *err);

#endif
