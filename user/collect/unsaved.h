/* SPDX-License-Identifier: GPL-2.0 */
/* A collection that has ended and freed the PMU, but whose file cannot be written yet. */
#ifndef SEP_COLLECT_UNSAVED_H
#define SEP_COLLECT_UNSAVED_H

#include "collect/store.h"

struct unsaved {
	struct store *store;
	const char *cause;
	int listener, signals;
	struct control_clients *stoppers;	/* who wait for the file */
};

/*
 * After store_finish() has given SPOOL_UNSAVED and @err: says so, and waits until the file
 * is written, cancelled or given up. Returns 0 or -1.
 */
int unsaved_wait(const struct unsaved *unsaved, struct error *err);

#endif
