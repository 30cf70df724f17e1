/* SPDX-License-Identifier: GPL-2.0 */
/* The protocol between sep and "sep -serve", which docs/remote.md specifies. It never blocks. */
#ifndef SEP_REMOTE_WIRE_H
#define SEP_REMOTE_WIRE_H

#include <poll.h>

#include "base/buffer.h"

#define WIRE_PROTOCOL		1
#define WIRE_MAX_BODY		(128U << 10)	/* the longest argument that Linux passes */
#define WIRE_MAX_COMMAND	(8U << 20)
#define WIRE_MAX_NOISE		(1U << 20)
#define WIRE_HEARTBEAT_MS	1000
#define WIRE_SILENCE_S		15

enum frame_kind {
	FRAME_HEARTBEAT	= '.',

	/* To the server */
	FRAME_ARGUMENT	= 'a',
	FRAME_RUN	= 'r',	/* 8 bytes of tag, and the name of the client's file */
	FRAME_INTERRUPT	= 'i',
	FRAME_CTRL_C	= 'c',	/* for the launched program too */
	FRAME_NO_READER	= 'n',	/* FRAME_STDOUT or FRAME_STDERR: its reader is gone */
	FRAME_DONE	= 'd',	/* answers FRAME_STATE: nothing, or why the file is not written */

	/* To the client */
	FRAME_STDOUT	= '1',
	FRAME_STDERR	= '2',
	FRAME_STATE	= 'N',	/* an enum remote_file_state */
	FRAME_FILE	= 'F',	/* an empty one stands for REMOTE_FILE_WHOLE */
	FRAME_EXIT	= 'X',	/* a status, and the error's text */
};

struct frame {
	enum frame_kind kind;
	const char *body;	/* lasts until the next wire_move() */
	size_t size;
};

struct greeting {
	uint64_t protocol;
	char version[64];
};

struct wire {
	int in, out;
	bool closed;		/* nothing more will come */
	uint64_t received_at, sent_at;

	ARRAY(char) input;
	byte_buffer output;
	size_t taken, sent;
};

void wire_init(struct wire *wire, int in, int out);
void wire_free(struct wire *wire);

void wire_put_greeting(struct wire *wire);
void wire_put(struct wire *wire, enum frame_kind kind, const void *body, size_t size);
/* Queues a heartbeat if nothing has been sent for a while. */
void wire_heartbeat(struct wire *wire);

static inline size_t wire_backlog(const struct wire *wire)
{
	return wire->output.count - wire->sent;
}

/* Fills two entries for poll(), and then reads and writes what they allow. */
void wire_watch(const struct wire *wire, bool reading, struct pollfd watched[2]);
void wire_move(struct wire *wire, const struct pollfd watched[2]);

/* 1, 0 if more must come first, or -1 for what breaks a limit. */
int wire_take_greeting(struct wire *wire, struct greeting *greeting);
int wire_take(struct wire *wire, struct frame *frame);

bool wire_is_silent(const struct wire *wire);

#endif
