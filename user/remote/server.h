/* SPDX-License-Identifier: GPL-2.0 */
/* "sep -serve": takes one command from stdin, and sends its output, file and status to stdout. */
#ifndef SEP_REMOTE_SERVER_H
#define SEP_REMOTE_SERVER_H

#include "remote/command.h"

/* @protocol is the client's. @run is called in a child. */
int server_run(const char *protocol, worker_fn *run, struct error *err);

#endif
