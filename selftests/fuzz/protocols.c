// SPDX-License-Identifier: GPL-2.0
/* Both ends of the remote protocol, and of the control protocol. */
#include <limits.h>

/* Its parsers are static, and what leads to them needs a socket with a name. */
#include "sys/control.c"	/* NOLINT(bugprone-suspicious-include) */
#include "fuzz/fuzz.h"
#include "remote/client.h"
#include "remote/server.h"

static char folder[PATH_MAX];
static bool started;

static void remove_folder(void)
{
	rmdir(folder);
}

static char *scratch_path(void)
{
	if (!folder[0]) {
		snprintf(folder, sizeof(folder), "%s/sep-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
		if (!mkdtemp(folder))
			abort();
		atexit(remove_folder);
	}
	return concat(folder, "/r.tb7", NULL);
}

static void converse(struct client *client)
{
	const struct pollfd readable[2] = { { .revents = POLLIN } };
	struct error err;

	while (!client->wire.closed)
		wire_move(&client->wire, readable);
	if (wire_take_greeting(&client->wire, &client->greeting) <= 0 || client_begin(client, &err))
		return;
	while (!client_take_frames(client, &err) && client->output.count)
		client->output.count = 0;
	fuzz_check_printable(client->verdict.text, strlen(client->verdict.text));
}

/* A byte that says whether the command makes a file, and then what the server sends. */
bool fuzz_client(struct bytes input)
{
	struct result_file file = { .fd = -1, .path = scratch_path() };
	struct remote_command command = { .argv = (char *[]){ "sep", NULL }, .host = "target" };
	struct client client = { .command = &command };

	command.file = bytes_number(&input, 1) & 1 ? &file : NULL;
	wire_init(&client.wire, fuzz_file(input), -1);
	converse(&client);
	close(client.wire.in);
	wire_free(&client.wire);
	free(client.output.items);
	unlink(file.path);
	result_file_close(&file);
	return client.exited;
}

/* Nothing is launched, and no process can have this pid. */
int __wrap_worker_start(struct worker *worker, worker_fn *run, char **argv, struct remote_sink link,
			struct error *err)
{
	assert(!run && argv[0] && strlen(link.name) <= WIRE_MAX_BODY && err);
	worker->pid = INT_MAX;
	started = true;
	return 0;
}

bool fuzz_server(struct bytes input)
{
	int fd = fuzz_file(input);
	struct error err;

	started = false;
	dup2(fd, STDIN_FILENO);
	dup2(fileno(stderr), STDOUT_FILENO);
	server_run("1", NULL, &err);
	close(fd);
	return started;
}

static void send_packet(int ends[2], struct bytes packet, int file)
{
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		abort();
	transmit(ends[1], (struct iovec){ (void *)packet.at, packet.left }, file);
	shutdown(ends[1], SHUT_WR);
}

static bool take_as_request(struct bytes input)
{
	struct control_request request;
	int ends[2];
	bool taken;

	send_packet(ends, input, input.left % 2 ? fileno(stderr) : -1);
	taken = read_request(ends[0], &request);
	if (taken) {
		assert(strlen(request.text) <= CONTROL_MAX_MARK);
		if (request.file >= 0)
			close(request.file);
		control_answer(request.client, STATUS_OK, request.text);
	}
	close(ends[1]);
	return taken;
}

static void take_as_answer(struct bytes input)
{
	struct error answer;
	int ends[2];

	send_packet(ends, input, -1);
	await_answer(ends[0], &(struct control_peer){}, &answer);
	assert(answer.status <= STATUS_PROGRAM);
	fuzz_check_printable(answer.text, strlen(answer.text));
	close(ends[0]);
	close(ends[1]);
}

/* The input is taken as a request, as an answer, and as the end of a socket's name. */
bool fuzz_control(struct bytes input)
{
	bool taken = take_as_request(input);
	char *name;

	take_as_answer(input);
	name = fuzz_text(&input, '\n');
	name = reconcat(name, NAME_PREFIX, name, NULL);
	parse_name(name, &(struct control_peer){});
	free(name);
	return taken;
}
