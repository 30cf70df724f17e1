// SPDX-License-Identifier: GPL-2.0
#include "remote/server.h"

#include <endian.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "remote/wire.h"
#include "sys/signals.h"

#define CHUNK_SIZE	(64U << 10)
#define MAX_BACKLOG	(256U << 10)
#define FILE_POLL_MS	100	/* between checks for more of the file */

enum { WATCH_WIRE, WATCH_SIGNALS = 2, WATCH_WORKER, WATCH_STREAMS, NR_WATCHED = WATCH_STREAMS + 2 };

struct server {
	struct wire wire;
	int signals;
	bool lost;		/* the client is gone, or a signal has told us to end */

	worker_fn *run;

	ARRAY(char *) argv;
	size_t command_size;

	struct worker worker;
	bool begun, whole, finishing, ended;
	unsigned int nr_early_answers;	/* that we gave for the client, whose own are dropped */
	off_t offset;		/* in the file: what has been sent */
	struct error verdict;
};

/* Only what is there now: a process that the program left behind can write for ever. */
static void send_streams(struct server *server, const struct pollfd *watched)
{
	char chunk[CHUNK_SIZE];

	for (int stream = 0; stream < 2; stream++) {
		int fd = server->worker.streams[stream], left = 0;
		ssize_t got;

		if ((ioctl(fd, FIONREAD, &left) || !left) && watched &&
		    watched[stream].revents & POLLHUP)
			close_fd(&server->worker.streams[stream]);
		while (left > 0 && (got = read(fd, chunk, MIN((size_t)left, sizeof(chunk)))) > 0) {
			wire_put(&server->wire, stream ? FRAME_STDERR : FRAME_STDOUT, chunk,
				 (size_t)got);
			left -= (int)got;
		}
	}
}

/* True if all of it has been queued. */
static bool send_file(struct server *server)
{
	char chunk[CHUNK_SIZE];

	while (server->begun && wire_backlog(&server->wire) < MAX_BACKLOG) {
		ssize_t got = pread(server->worker.file, chunk, sizeof(chunk), server->offset);

		if (got <= 0)
			return true;
		wire_put(&server->wire, FRAME_FILE, chunk, (size_t)got);
		server->offset += got;
	}
	return !server->begun;
}

static void answer_worker(const struct server *server, const char *text, size_t size)
{
	char __autofree *packet = xasprintf("%c%.*s", FRAME_DONE, (int)size, text);

	send(server->worker.socket, packet, strlen(packet), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void take_state(struct server *server)
{
	char packet[sizeof(server->verdict.text)];
	ssize_t size = recv(server->worker.socket, packet, sizeof(packet) - 1, MSG_DONTWAIT);

	if (size <= 0) {
		server->ended = !size || errno != EAGAIN;
		return;
	}
	packet[size] = '\0';
	send_streams(server, NULL);
	if (packet[0] == WORKER_VERDICT) {
		error_set(&server->verdict, (enum status)packet[1], "%s", packet + 2);
		server->ended = true;
		return;
	}
	server->finishing = packet[0] == REMOTE_FILE_FINISHED;
	server->whole |= packet[0] == REMOTE_FILE_WHOLE;
	if (server->finishing || packet[0] == REMOTE_FILE_WHOLE)
		return;
	server->begun = packet[0] != REMOTE_FILE_DISCARDED;
	server->offset = 0;
	if (packet[0] == REMOTE_FILE_EMPTIED) {
		server->whole = false;
		server->lost |= ftruncate(server->worker.file, 0) != 0;
		/* Sampling goes on, so the worker must not wait for the link. */
		server->nr_early_answers++;
		answer_worker(server, "", 0);
	}
	wire_put(&server->wire, FRAME_STATE, packet, 1);
}

static void start_worker(struct server *server, const struct frame *frame)
{
	char __autofree *name =
		xstrndup(frame->body + sizeof(uint64_t), frame->size - sizeof(uint64_t));
	struct remote_sink link = { .name = name };

	memcpy(&link.tag, frame->body, sizeof(link.tag));
	link.tag = le64toh(link.tag);
	*array_reserve(&server->argv, 1) = NULL;
	server->ended = worker_start(&server->worker, server->run, server->argv.items, link,
				     &server->verdict) != 0;
}

/* False for a frame that the protocol does not allow now. */
static bool take_frame(struct server *server, const struct frame *frame)
{
	pid_t worker = server->worker.pid;

	if (frame->kind == FRAME_ARGUMENT && !worker) {
		*array_push(&server->argv) = xstrndup(frame->body, frame->size);
		server->command_size += frame->size + sizeof(char *);
		return server->command_size <= WIRE_MAX_COMMAND;
	}
	if (frame->kind == FRAME_RUN && !worker && server->argv.count &&
	    frame->size >= sizeof(uint64_t))
		start_worker(server, frame);
	else if ((frame->kind == FRAME_INTERRUPT || frame->kind == FRAME_CTRL_C) && worker)
		kill(frame->kind == FRAME_CTRL_C ? -worker : worker, SIGINT);
	else if (frame->kind == FRAME_NO_READER && frame->size == 1)
		close_fd(&server->worker.streams[frame->body[0] == FRAME_STDERR]);
	else if (frame->kind == FRAME_DONE && server->nr_early_answers)
		server->nr_early_answers--;
	else if (frame->kind == FRAME_DONE)
		answer_worker(server, frame->body, frame->size);
	else
		return frame->kind == FRAME_HEARTBEAT;
	return true;
}

static void wait_for_work(struct server *server)
{
	bool room = !server->ended && wire_backlog(&server->wire) < MAX_BACKLOG;
	struct pollfd watched[NR_WATCHED] = {
		[WATCH_SIGNALS] = { server->signals, POLLIN, 0 },
		[WATCH_WORKER] = { server->ended ? -1 : server->worker.socket, POLLIN, 0 },
	};
	struct frame frame;
	int got = 0;

	for (int stream = 0; stream < 2; stream++)
		watched[WATCH_STREAMS + stream] =
			(struct pollfd){ room ? server->worker.streams[stream] : -1, POLLIN, 0 };
	wire_watch(&server->wire, true, watched + WATCH_WIRE);
	poll(watched, NR_WATCHED, server->begun ? FILE_POLL_MS : WIRE_HEARTBEAT_MS);
	wire_move(&server->wire, watched + WATCH_WIRE);

	if (watched[WATCH_SIGNALS].revents && signals_take(server->signals, NULL) != SIGCHLD)
		server->lost = true;
	if (room)
		send_streams(server, watched + WATCH_STREAMS);
	if (watched[WATCH_WORKER].revents)
		take_state(server);
	while (!server->lost && (got = wire_take(&server->wire, &frame)) > 0)
		server->lost = !take_frame(server, &frame);
	server->lost |= got < 0 || server->wire.closed || wire_is_silent(&server->wire);
}

static void send_verdict(struct server *server)
{
	struct error *verdict = &server->verdict;
	int status = 0;
	char __autofree *body = NULL;

	if (server->worker.pid && waitpid(server->worker.pid, &status, 0) > 0 &&
	    WIFSIGNALED(status))
		error_set(verdict, STATUS_FAILED, "sep was killed by signal %d (%s).",
			  WTERMSIG(status), strsignal(WTERMSIG(status)));
	server->worker.pid = 0;
	send_streams(server, NULL);
	body = xasprintf("%c%s", verdict->status, verdict->text);
	wire_put(&server->wire, FRAME_EXIT, body, 1 + strlen(body + 1));
}

static void serve(struct server *server)
{
	error_set(&server->verdict, STATUS_FAILED, "sep ended without a word. It may have run out of memory.");
	while (!server->lost) {
		bool sent = send_file(server);

		if (sent && server->whole && server->begun) {
			server->whole = false;
			wire_put(&server->wire, FRAME_FILE, NULL, 0);
		}
		if (sent && server->finishing) {
			server->finishing = false;
			wire_put(&server->wire, FRAME_STATE, &(char){ REMOTE_FILE_FINISHED }, 1);
		}
		if (sent && server->ended) {
			send_verdict(server);
			return;
		}
		wire_heartbeat(&server->wire);
		wait_for_work(server);
	}
}

static void send_backlog(struct server *server)
{
	struct wire *wire = &server->wire;
	struct pollfd watched[2];

	while (wire_backlog(wire) && !server->lost && !wire_is_silent(wire)) {
		wire->taken = wire->input.count;
		wire_watch(wire, true, watched);
		poll(watched, ARRAY_SIZE(watched), WIRE_HEARTBEAT_MS);
		wire_move(wire, watched);
	}
}

int server_run(const char *protocol, worker_fn *run, struct error *err)
{
	struct server server = { .run = run, .worker = { 0, -1, -1, { -1, -1 } } };
	uint64_t asked;
	int result = 0;

	if (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || !parse_u64(protocol, &asked))
		return error_set(err, STATUS_USAGE,
				 "-serve %s is not for people: 'sep -target-system' runs it through ssh.",
				 quoted(protocol));
	server.signals = signals_catch(false, err);
	if (server.signals < 0)
		return -1;
	signal(SIGPIPE, SIG_IGN);
	wire_init(&server.wire, STDIN_FILENO, STDOUT_FILENO);
	wire_put_greeting(&server.wire);
	if (asked == WIRE_PROTOCOL)
		serve(&server);
	else
		result = error_set(err, STATUS_DRIVER, "this sep speaks protocol %d, not %s.",
				   WIRE_PROTOCOL, quoted(protocol));
	send_backlog(&server);

	/* A collection that has begun sees our socket close. */
	if (server.worker.pid && !server.begun)
		kill(server.worker.pid, SIGTERM);
	if (server.lost)
		result = error_set(err, STATUS_FAILED, "the client is gone, silent, or not a sep.");
	while (server.argv.count)
		free(server.argv.items[--server.argv.count]);
	free(server.argv.items);
	wire_free(&server.wire);
	return result;
}
