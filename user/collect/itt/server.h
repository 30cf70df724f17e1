/* SPDX-License-Identifier: GPL-2.0 */
/* Offers libsep-itt.so to a launched program, and answers its requests. */
#ifndef SEP_COLLECT_ITT_SERVER_H
#define SEP_COLLECT_ITT_SERVER_H

#include "itt/shared.h"
#include "source/request.h"

struct itt_server {
	int socket;		/* -1 if no calls are served */
	char *variables[3];	/* for the program's environment; it ends in NULL */
	struct itt_keys keys;
	bool synchronous;
	int memory;
	struct itt_shared *shared;	/* NULL until a program attaches */

	/* Who sent the last request */
	struct sockaddr_un client;
	socklen_t client_size;
};

/* Serves nothing unless @request asks for it. Close it even if this fails. */
int itt_server_open(struct itt_server *server, const struct request *request, struct error *err);
/* The op of the next request, or 0. After ITT_ATTACH there is memory; -1 if none could be had. */
int itt_server_take(struct itt_server *server, struct error *err);
/* Lets the sender of that request go on, also after a failure. */
void itt_server_reply(struct itt_server *server, int op);
/* From now on the programs' calls do nothing. The memory stays mapped. */
void itt_server_stop(struct itt_server *server);
void itt_server_close(struct itt_server *server);

#endif
