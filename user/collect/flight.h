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
};

/* Begins the next segment when this one is long or large enough. */
int flight_tend(struct flight *flight, struct intake *intake, struct error *err);

/* Finishes both segments, and writes their latest stretch to @out. @running: see intake_finish(). */
int flight_save(struct flight *flight, struct intake *intake, const char *cause, bool running,
		int out, struct error *err);

#endif
