/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a parser of untrusted input in a child, where a crash or a loop is harmless. */
#ifndef SEP_SYMBOLS_WORKER_H
#define SEP_SYMBOLS_WORKER_H

#include "base/array.h"

struct worker {
	void (*work)(void *context);
	void *context;
	int fd;			/* the one descriptor that the child keeps, or -1 */
	uint64_t grant_ns;	/* the time that it may take, */
	uint64_t *reserve_ns;	/* and beyond that, what it may draw from here */

	ARRAY(char) output;	/* what it sent, to be freed */
};

/* False unless the work ran to its end. The output then stops anywhere. */
bool worker_run(struct worker *worker);

/* The rest is for the child. */
bool worker_is_inside(void);
void worker_send(const void *data, size_t size);
void worker_flush(void);
/* The clock stands still while the child waits for something that has its own timeout. */
void worker_set_waiting(bool waiting);
/* Gives up root, the standard streams and the right to open anything more. */
void worker_confine(void);

#endif
