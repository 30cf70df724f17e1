/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Control from another shell. Each collection listens on an abstract socket,
 * which leaves nothing behind however it ends. The socket's name says which
 * collection it is, so that a stopped one can be found too. Each end checks who the
 * other is with SO_PEERCRED.
 */
#ifndef SEP_SYS_CONTROL_H
#define SEP_SYS_CONTROL_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"
#include "uapi/sepdrv.h"

#define CONTROL_MAX_MARK 1024

/* The first byte of a request. A mark's text follows it. */
enum control_verb {
	CONTROL_STOP	= 's',
	CONTROL_PAUSE	= 'p',
	CONTROL_RESUME	= 'r',
	CONTROL_MARK	= 'm',
	CONTROL_CANCEL	= 'c',
	CONTROL_SNAPSHOT = 'n',	/* comes with the descriptor of an empty file */
};

struct control_request {
	int client;
	int file;	/* of a snapshot, for the receiver to close; else -1 */
	enum control_verb verb;
	char text[CONTROL_MAX_MARK + 1];
};

TAGGED_ARRAY(control_clients, int);

struct control_peer {
	char name[108];
	pid_t pid;
	uid_t uid;
	dev_t device;	/* of its file; 0 if that is on another machine */
	ino_t inode;	/* likewise, or the tag of its remote_sink */
	uint32_t tag;	/* a hash of its path, for when the inode has changed; 0 for none */
	struct sep_collection_info info;	/* only its engine (0 for driverless) and label */
};

/* Others will list it as @self, whose name, pid and uid are not read. A socket to poll, or -1. */
int control_listen(const struct control_peer *self);
/* The next request that waits, if there is one from the collection's owner or root. */
bool control_accept(int listener, struct control_request *request);
/* Ends a request. */
void control_answer(int client, enum status status, const char *text);

/* The running collections, as an array to be freed. */
struct control_peer *control_list(size_t *count);
/* Waits for the answer, whose status and text go to @answer. @file can be -1. */
int control_send(const struct control_peer *peer, enum control_verb verb, const char *text,
		 int file, struct error *answer);

#endif
