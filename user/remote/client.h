/* SPDX-License-Identifier: GPL-2.0 */
/* Has a command carried out on the target. All that comes back is checked. */
#ifndef SEP_REMOTE_CLIENT_H
#define SEP_REMOTE_CLIENT_H

#include "collect/spool.h"
#include "remote/wire.h"

struct errand {
	char *const *argv;
	const char *target;	/* as typed */
	const char *host;
	uint64_t tag;
	struct outfile *file;	/* prepared; NULL if the command makes none */
	bool has_program;	/* whose output may hold anything */
	bool background;	/* after background_fork() */
};

enum file_phase {
	FILE_AWAITED,
	FILE_OPEN,
	FILE_FINISHED,
	FILE_DISCARDED,
};

struct client {
	const struct errand *errand;
	struct wire wire;
	struct greeting greeting;
	enum file_phase phase;
	uint64_t received;
	bool is_flight;		/* its file comes in versions */
	bool exited;
	struct error verdict;	/* of the command, once it has exited */

	/* Output on its way to @stream. Until it is gone, no frame is taken. */
	ARRAY(char) output;
	size_t written;
	int stream;
	int output_errnum;
};

/* Compares the versions, and sends the command. */
int client_begin(struct client *client, struct error *err);
/* Acts on the frames that have come. */
int client_take_frames(struct client *client, struct error *err);
/* Brings the file up to date. 0, -1, or 1 if too much is waiting and the collection must end. */
int client_tend_file(struct client *client, struct error *err);
/* When the session is over, with its @result: saves what has arrived. Returns the final one. */
int client_save_file(struct client *client, int result, struct error *err);
/* client->stream is ready. */
void client_write_output(struct client *client);

#endif
