/* SPDX-License-Identifier: GPL-2.0 */
/* The child of "sep -serve" that carries out the client's command. */
#ifndef SEP_REMOTE_COMMAND_H
#define SEP_REMOTE_COMMAND_H

#include <sys/types.h>

#include "base/error.h"
#include "collect/result/remote_sink.h"

/* Its last packet on the socket: this byte, a status, and the error's text. */
#define WORKER_VERDICT 'X'

typedef int worker_fn(char **argv, const struct remote_sink *remote, struct error *err);

struct worker {
	pid_t pid;	/* also of its process group */
	int socket;	/* brings each enum remote_file_state, and the verdict */
	int file;
	int streams[2];	/* its stdout and stderr */
};

/* The caller sets the name and the tag of @link. */
int worker_start(struct worker *worker, worker_fn *run, char **argv, struct remote_sink link,
		 struct error *err);

#endif
