/* SPDX-License-Identifier: GPL-2.0 */
/* The user's own ssh, running "sep -serve" on the target. */
#ifndef SEP_REMOTE_SSH_H
#define SEP_REMOTE_SSH_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/* The value of -target-system: ssh:[USER@]HOST[:PORT] */
struct address {
	char user[256], host[256], port[6];	/* empty where ssh's configuration decides */
};

struct ssh {
	const struct address *address;
	const char *program;	/* the target's sep */
	pid_t pid;
	int to, from;		/* its stdin and stdout */
	int errors;		/* its stderr, or -1 after the end of it */
	bool refused;		/* it has said that the login failed */
	int wait_status;
};

int address_parse(struct address *address, const char *text, struct error *err);

int ssh_start(struct ssh *ssh, const struct address *address, const char *program,
	      struct error *err);
/* Passes on what it has written to stderr. */
void ssh_relay(struct ssh *ssh);
/* Closes its streams, and kills it unless it ends in time. */
void ssh_end(struct ssh *ssh, int timeout_ms);
/* After that: why it ended before the target's sep had greeted us. */
int ssh_explain(const struct ssh *ssh, struct error *err);

#endif
