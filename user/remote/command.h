/* SPDX-License-Identifier: GPL-2.0 */
/* The child of "sep -serve" that carries out the client's command. */
#ifndef SEP_REMOTE_WORKER_H
#define SEP_REMOTE_WORKER_H

#include <sys/types.h>

#include "base/error.h"
#include "collect/uplink.h"

/* Its last packet on the socket: this byte, a status, and the error's text. */
#define WORKER_VERDICT 'X'

typedef int worker_fn(char **argv, struct error *err);

struct worker {
	pid_t pid;	/* also of its process group */
	int socket;	/* brings each enum uplink_news, and the verdict */
	int file;
	int streams[2];	/* its stdout and stderr */
};

/* Of @link, the name and the tag are set. */
int worker_start(struct worker *worker, worker_fn *run, char **argv, struct uplink link,
		 struct error *err);

#endif
