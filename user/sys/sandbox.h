/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs parsers of untrusted input in a child process, where a crash, a loop or an exploit is
 * contained. What the child sends back is untrusted too.
 */
#ifndef SEP_SYS_SANDBOX_H
#define SEP_SYS_SANDBOX_H

#include <sys/uio.h>

#include "base/array.h"

#define SANDBOX_SERVER_NAME "sep-sandbox"

/* A child that does one job. It calls sandbox_confine() once it has opened what it needs. */
struct sandbox {
	void (*work)(void *context);
	void *context;
	int fd;			/* the one descriptor that the child keeps, or -1 */
	uint64_t grant_ns;	/* the time that it may take, */
	uint64_t *reserve_ns;	/* and beyond that, what it may draw from here */

	ARRAY(char) output;	/* what it sent, to be freed */
};

/* False unless the work ran to its end. The output may then be cut anywhere. */
bool sandbox_run(struct sandbox *sandbox);

/* A child that is confined from the start, and answers one request after another. */
struct sandbox_server {
	/* Runs in the child, on its own copy of @context. Returns the size of the reply. */
	size_t (*serve)(void *context, int fd);
	void *context;
	struct iovec request, reply;	/* buffers in @context, which are sent across */

	pid_t pid, parent;		/* 0 while no child runs */
	int socket;
	uint64_t past_cpu_ns;		/* of the children that have ended */
};

/*
 * Sends the request and @fd, which may be -1, and returns the size of the reply. That is 0 if the
 * child crashed or hung on it, and -1 if none could be started. The first call starts one, as does
 * the first after it has ended, and the first in a forked copy of the caller.
 */
ssize_t sandbox_call(struct sandbox_server *server, int fd);
void sandbox_stop(struct sandbox_server *server);
/* What all of its children have used. */
uint64_t sandbox_cpu_time_ns(const struct sandbox_server *server);

/* The rest is for the child. */
bool sandbox_is_inside(void);
void sandbox_send(const void *data, size_t size);
void sandbox_flush(void);
/* The clock stands still while the child waits for something that has its own timeout. */
void sandbox_set_waiting(bool waiting);
/* Gives up root, the standard streams, and every system call that a parser does not need. */
void sandbox_confine(void);

#endif
