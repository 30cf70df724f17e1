/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The result file of a command that "sep -serve" runs. The command writes a nameless file, which
 * the server sends on to the client, and reports each change of its state over a socket.
 */
#ifndef SEP_COLLECT_RESULT_REMOTE_SINK_H
#define SEP_COLLECT_RESULT_REMOTE_SINK_H

#include "collect/result/file.h"

enum remote_file_state {
	REMOTE_FILE_BEGUN	= 'B',
	REMOTE_FILE_EMPTIED	= 'E',	/* by the server; a new version follows */
	REMOTE_FILE_WHOLE	= 'W',	/* that version can replace the old one */
	REMOTE_FILE_FINISHED	= 'F',
	REMOTE_FILE_DISCARDED	= 'D',
};

struct remote_sink {
	int socket;		/* becomes readable, at its end, when the client is lost */
	int file;		/* nameless, and only appended to */
	const char *name;	/* of the client's file, for messages */
	uint64_t tag;		/* stands for the client's -out in a control socket's name */
	bool unlisted;		/* there is to be no control socket */
};

/* In place of result_file_prepare(). Returns 0. */
int remote_sink_prepare(const struct remote_sink *sink, struct result_file *file);
/* Has the client create its file. It does nothing if @sink is NULL. */
void remote_sink_begin(const struct remote_sink *sink);

#endif
