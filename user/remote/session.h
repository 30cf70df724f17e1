/* SPDX-License-Identifier: GPL-2.0 */
/* The client's event loop for -target-system, from the start of ssh to its end. */
#ifndef SEP_REMOTE_SESSION_H
#define SEP_REMOTE_SESSION_H

#include "remote/client.h"
#include "remote/ssh.h"

/* @program is the target's sep. The command's own error becomes @err. */
int session_run(const struct remote_command *command, const struct address *address,
		const char *program, struct error *err);

#endif
