/* SPDX-License-Identifier: GPL-2.0 */
/* The near end of -target-system, from the start of ssh to its end. */
#ifndef SEP_REMOTE_SESSION_H
#define SEP_REMOTE_SESSION_H

#include "remote/address.h"
#include "remote/client.h"

/* @program is the far sep. The command's own error becomes @err. */
int session_run(const struct errand *errand, const struct address *address, const char *program,
		struct error *err);

#endif
