// SPDX-License-Identifier: GPL-2.0
#include "remote/wire.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define GREETING	"\nsep-serve "
#define MAX_GREETING	80	/* after that */
#define HEAD_SIZE	5
#define READ_SIZE	(64U << 10)

void wire_init(struct wire *wire, int in, int out)
{
	*wire = (struct wire){ .in = in, .out = out, .received_at = monotonic_ns() };
	wire->sent_at = wire->received_at;
	array_reserve(&wire->input, 1);
	array_reserve(&wire->output, 1);
	fcntl(in, F_SETFL, fcntl(in, F_GETFL) | O_NONBLOCK);
	fcntl(out, F_SETFL, fcntl(out, F_GETFL) | O_NONBLOCK);
}

void wire_free(struct wire *wire)
{
	free(wire->input.items);
	free(wire->output.items);
}

void wire_put_greeting(struct wire *wire)
{
	char __autofree *line = xasprintf(GREETING "%d %s\n", WIRE_PROTOCOL, SEP_VERSION);

	buffer_put(&wire->output, line, strlen(line));
}

void wire_put(struct wire *wire, enum frame_kind kind, const void *body, size_t size)
{
	*array_push(&wire->output) = (uint8_t)kind;
	buffer_put_u32(&wire->output, htole32((uint32_t)size));
	buffer_put(&wire->output, body, size);
	wire->sent_at = monotonic_ns();
}

void wire_heartbeat(struct wire *wire)
{
	if (!wire_backlog(wire) &&
	    monotonic_ns() - wire->sent_at >= WIRE_HEARTBEAT_MS * NSEC_PER_MSEC)
		wire_put(wire, FRAME_HEARTBEAT, NULL, 0);
}

void wire_watch(const struct wire *wire, bool reading, struct pollfd watched[2])
{
	watched[0] = (struct pollfd){ reading && !wire->closed ? wire->in : -1, POLLIN, 0 };
	watched[1] = (struct pollfd){ wire_backlog(wire) ? wire->out : -1, POLLOUT, 0 };
}

static void drop_front(void *bytes, size_t *count, size_t *used)
{
	*count -= *used;
	memmove(bytes, (char *)bytes + *used, *count);
	*used = 0;
}

static void receive(struct wire *wire)
{
	ssize_t got;

	drop_front(wire->input.items, &wire->input.count, &wire->taken);
	got = read(wire->in, array_reserve(&wire->input, READ_SIZE), READ_SIZE);
	if (got > 0) {
		wire->input.count += (size_t)got;
		wire->received_at = monotonic_ns();
	} else if (!got || (errno != EAGAIN && errno != EINTR)) {
		wire->closed = true;
	}
}

/* If the other end no longer reads, it can still have something to say. */
static void transmit(struct wire *wire)
{
	ssize_t done = write(wire->out, wire->output.items + wire->sent, wire_backlog(wire));

	if (done >= 0)
		wire->sent += (size_t)done;
	else if (errno != EAGAIN && errno != EINTR)
		wire->sent = wire->output.count;
	if (wire->sent >= wire_backlog(wire))
		drop_front(wire->output.items, &wire->output.count, &wire->sent);
}

void wire_move(struct wire *wire, const struct pollfd watched[2])
{
	if (watched[0].revents)
		receive(wire);
	if (watched[1].revents)
		transmit(wire);
	/* Time during which we do not read is not the other end's silence. */
	if (watched[0].fd < 0)
		wire->received_at = monotonic_ns();
}

/* @start follows GREETING. Gives the end of the line, or NULL if it is not whole or only noise. */
static const char *read_greeting(const char *start, const char *limit, struct greeting *greeting)
{
	char line[MAX_GREETING] = "", *rest = line;
	const char *end = memchr(start, '\n', MIN((size_t)(limit - start), sizeof(line)));

	if (!end)
		return NULL;
	memcpy(line, start, (size_t)(end - start));
	if (!parse_u64(strsep(&rest, " "), &greeting->protocol) || !rest)
		return NULL;
	snprintf(greeting->version, sizeof(greeting->version), "%s", strsep(&rest, " "));
	return end + 1;
}

int wire_take_greeting(struct wire *wire, struct greeting *greeting)
{
	const char *input = wire->input.items, *limit = input + wire->input.count, *at = input;

	while ((at = memmem(at, (size_t)(limit - at), GREETING, strlen(GREETING)))) {
		const char *end = read_greeting(at + strlen(GREETING), limit, greeting);

		if (end) {
			wire->taken = (size_t)(end - input);
			return 1;
		}
		at++;
	}
	return wire->input.count > WIRE_MAX_NOISE + strlen(GREETING) + MAX_GREETING ? -1 : 0;
}

int wire_take(struct wire *wire, struct frame *frame)
{
	const char *head = wire->input.items + wire->taken;
	size_t left = wire->input.count - wire->taken;
	uint32_t size;

	if (left < HEAD_SIZE)
		return 0;
	memcpy(&size, head + 1, sizeof(size));
	size = le32toh(size);
	if (size > WIRE_MAX_BODY)
		return -1;
	if (left - HEAD_SIZE < size)
		return 0;
	*frame = (struct frame){ (enum frame_kind)(unsigned char)head[0], head + HEAD_SIZE, size };
	wire->taken += HEAD_SIZE + size;
	return 1;
}

bool wire_is_silent(const struct wire *wire)
{
	return monotonic_ns() - wire->received_at >= WIRE_SILENCE_S * NSEC_PER_SEC;
}
