// SPDX-License-Identifier: GPL-2.0
#include "remote/session.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "sys/signals.h"

#define SSH_EXIT_MS	5000	/* for an ssh that should be ending */
/* The first interrupt ends the collection, and the second the wait for its program. */
#define MOST_INTERRUPTS	2

enum { WATCH_WIRE, WATCH_STDERR = 2, WATCH_SIGNALS, WATCH_OUTPUT, NR_WATCHED };

struct session {
	struct client client;
	struct ssh ssh;
	int signals;
	bool greeted;
	unsigned int nr_interrupts;
};

static int lose_link(const struct session *session, const char *how, struct error *err)
{
	const struct client *client = &session->client;
	const struct remote_command *command = client->command;

	error_set(err, STATUS_FAILED, "the link to %s %s.", command->host, how);
	if (client->phase == FILE_OPEN)
		error_set(err, STATUS_FAILED,
			  "%s The target ends the collection by itself. %s holds what had arrived, and can be reported.",
			  err->text, quoted(command->file->path));
	else if (client->phase == FILE_FINISHED)
		error_set(err, STATUS_FAILED, "%s %s is complete.", err->text,
			  quoted(command->file->path));
	else
		error_set(err, STATUS_FAILED, "%s Check it with plain ssh.", err->text);
	return -1;
}

static int take_signal(struct session *session, struct error *err)
{
	bool typed = false;
	int number = signals_take(session->signals, &typed);

	if (!number || number == SIGCHLD)
		return 0;
	if (!session->greeted)
		return error_set(err, STATUS_FAILED, "interrupted before %s had answered.",
				 session->client.command->host);
	if (++session->nr_interrupts > MOST_INTERRUPTS)
		return lose_link(session, "was given up", err);
	wire_put(&session->client.wire, typed && number == SIGINT ? FRAME_CTRL_C : FRAME_INTERRUPT,
		 NULL, 0);
	return 0;
}

static int wait_for_work(struct session *session, struct error *err)
{
	struct client *client = &session->client;
	struct pollfd watched[NR_WATCHED] = {
		[WATCH_STDERR] = { session->ssh.errors, POLLIN, 0 },
		[WATCH_SIGNALS] = { session->signals, POLLIN, 0 },
		[WATCH_OUTPUT] = { client->output.count ? client->stream : -1, POLLOUT, 0 },
	};

	wire_watch(&client->wire, !client->output.count, watched + WATCH_WIRE);
	poll(watched, NR_WATCHED, WIRE_HEARTBEAT_MS);
	wire_move(&client->wire, watched + WATCH_WIRE);
	if (watched[WATCH_STDERR].revents)
		ssh_relay(&session->ssh);
	if (watched[WATCH_OUTPUT].revents)
		client_write_output(client);
	return watched[WATCH_SIGNALS].revents ? take_signal(session, err) : 0;
}

/* For as long as it takes: ssh may be asking for a password. */
static int await_greeting(struct session *session, struct error *err)
{
	struct client *client = &session->client;
	int got;

	while (!(got = wire_take_greeting(&client->wire, &client->greeting))) {
		if (client->wire.closed) {
			ssh_end(&session->ssh, SSH_EXIT_MS);
			return ssh_explain(&session->ssh, err);
		}
		if (wait_for_work(session, err))
			return -1;
	}
	session->greeted = got > 0;
	if (!session->greeted)
		return error_set(err, STATUS_FAILED,
				 "%s sent no greeting of sep's within its first %u MiB of output. Check its login scripts, and -remote-sep.",
				 client->command->host, WIRE_MAX_NOISE >> 20);
	return client_begin(client, err);
}

static void show_progress(const struct client *client)
{
	if (client->phase == FILE_OPEN && !client->command->has_program && !client->output.count)
		log_progress("%" PRIu64 " KiB from %s. Ctrl-C ends the collection.",
			     client->received >> 10, client->command->host);
}

static int run_protocol(struct session *session, struct error *err)
{
	struct client *client = &session->client;

	while (!client_take_frames(client, err) && !client_poll_file(client, err)) {
		if (client->exited && client->output_errnum)
			return error_set(err, STATUS_FAILED, "cannot write the output: %s.",
					 strerror(client->output_errnum));
		if (client->exited) {
			*err = client->verdict;
			return err->status ? -1 : 0;
		}
		if (client->wire.closed && !client->output.count) {
			ssh_end(&session->ssh, SSH_EXIT_MS);
			return lose_link(session, "dropped", err);
		}
		if (wire_is_silent(&client->wire))
			return lose_link(session, "went silent", err);
		show_progress(client);
		wire_heartbeat(&client->wire);
		if (wait_for_work(session, err))
			break;
	}
	return -1;
}

int session_run(const struct remote_command *command, const struct address *address,
		const char *program, struct error *err)
{
	struct session session = { .client.command = command,
				   .signals = signals_catch(false, err) };
	struct client *client = &session.client;
	int result;

	if (session.signals < 0 || ssh_start(&session.ssh, address, program, err))
		return -1;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	wire_init(&client->wire, session.ssh.from, session.ssh.to);
	result = await_greeting(&session, err) ?: run_protocol(&session, err);
	log_clear_progress();
	result = client_save_file(client, result, err);
	/* A program that Ctrl-C has ended together with the collection has not failed. */
	if (command->file)
		result_file_settle(command->file, result && (err->status != STATUS_PROGRAM ||
							     !session.nr_interrupts));
	ssh_end(&session.ssh, client->exited ? SSH_EXIT_MS : 0);
	wire_free(&client->wire);
	free(client->output.items);
	close(session.signals);
	return result;
}
