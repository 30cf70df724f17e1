/* SPDX-License-Identifier: GPL-2.0 */
/* A collection that has ended and freed the PMU, but whose file cannot be written yet. */
#ifndef SEP_COLLECT_UNSAVED_H
#define SEP_COLLECT_UNSAVED_H

#include "collect/output_mode.h"

struct unsaved {
	struct output *output;
	const char *cause;
	int listener, signals;
	struct control_clients *stoppers;	/* the -stop commands that wait for the file */
};

/*
 * After output_finish() has given SPOOL_UNSAVED and @err: says so, and waits until the file
 * is written, cancelled or given up. Returns 0 or -1.
 */
int unsaved_wait(const struct unsaved *unsaved, struct error *err);

#endif
