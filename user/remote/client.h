/* SPDX-License-Identifier: GPL-2.0 */
/* The client's side of the protocol: sends a command, and checks and acts on what comes back. */
#ifndef SEP_REMOTE_CLIENT_H
#define SEP_REMOTE_CLIENT_H

#include "collect/result/spool.h"
#include "remote/wire.h"

struct remote_command {
	char *const *argv;
	const char *target;	/* as typed */
	const char *host;
	uint64_t tag;
	struct result_file *file;	/* prepared; NULL if the command makes none */
	bool has_program;	/* it launches one, whose output is passed on unescaped */
	int parent;		/* from background_enter(), or 0 in the foreground */
};

enum file_phase {
	FILE_AWAITED,
	FILE_OPEN,
	FILE_FINISHED,
	FILE_DISCARDED,
};

struct client {
	const struct remote_command *command;
	struct wire wire;
	struct greeting greeting;
	enum file_phase phase;
	uint64_t received;
	bool is_flight;		/* its file comes in versions */
	bool overflowed;	/* too much was unwritten */
	bool exited;
	struct error verdict;	/* of the command, once it has exited */

	/* Output on its way to @stream. Until it is gone, no frame is taken. */
	byte_buffer output;
	size_t written;
	int stream;
	int output_errnum;
};

/* Compares the versions, and sends the command. */
int client_begin(struct client *client, struct error *err);
/* Acts on the frames that have come. */
int client_take_frames(struct client *client, struct error *err);
/* Brings the file up to date. It ends the collection if too much is unwritten. */
int client_poll_file(struct client *client, struct error *err);
/* When the session is over, with its @result: saves what has arrived. Returns the final one. */
int client_save_file(struct client *client, int result, struct error *err);
/* Call this when client->stream is writable. */
void client_write_output(struct client *client);

#endif
