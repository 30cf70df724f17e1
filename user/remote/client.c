// SPDX-License-Identifier: GPL-2.0
#include "remote/client.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "collect/background.h"
#include "collect/result/remote_sink.h"

int client_begin(struct client *client, struct error *err)
{
	byte_buffer __autofree body = {};
	const struct remote_command *command = client->command;
	const char *name = command->file ? command->file->path : "";

	if (client->greeting.protocol != WIRE_PROTOCOL)
		return error_set(err, STATUS_DRIVER,
				 "the sep on %s is version %s, of protocol %lu, and this one is '%s', of protocol %d. They cannot work together: install one version on both, or choose another there with -remote-sep.",
				 command->host, quoted(client->greeting.version),
				 client->greeting.protocol, SEP_VERSION, WIRE_PROTOCOL);
	for (char *const *word = command->argv; *word; word++)
		wire_put(&client->wire, FRAME_ARGUMENT, *word, strlen(*word));
	buffer_put_u64(&body, htole64(command->tag));
	buffer_put(&body, name, strlen(name));
	wire_put(&client->wire, FRAME_RUN, body.items, body.count);
	return 0;
}

static int refuse_frame(const struct client *client, struct error *err)
{
	return error_set(err, STATUS_FAILED,
			 "%s sent what sep's protocol does not allow. Check that nothing else there writes to the session's output.",
			 client->command->host);
}

static void take_output(struct client *client, const struct frame *frame)
{
	int stream = frame->kind == FRAME_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
	char __autofree *escaped = NULL;

	if (!client->command->has_program && isatty(stream)) {
		char __autofree *text = xstrndup(frame->body, frame->size);

		escaped = text_escape_lines(text);
	}
	log_clear_progress();
	client->stream = stream;
	buffer_put(&client->output, escaped ?: frame->body,
		   escaped ? strlen(escaped) : frame->size);
}

/* A ready pipe takes PIPE_BUF bytes without blocking, so a slow reader delays no heartbeat. */
void client_write_output(struct client *client)
{
	ssize_t done = write(client->stream, client->output.items + client->written,
			     MIN(client->output.count - client->written, PIPE_BUF));
	char kind = client->stream == STDOUT_FILENO ? FRAME_STDOUT : FRAME_STDERR;

	if (done >= 0) {
		client->written += (size_t)done;
	} else if (errno != EINTR && errno != EAGAIN) {
		if (errno != EPIPE && kind == FRAME_STDOUT)
			client->output_errnum = errno;
		client->written = client->output.count;
		wire_put(&client->wire, FRAME_NO_READER, &kind, 1);
	}
	if (client->written == client->output.count) {
		client->output.count = 0;
		client->written = 0;
	}
}

static int begin_file(struct client *client, struct error *err)
{
	const struct remote_command *command = client->command;

	if (spool_open(command->file, err) || result_file_create(command->file, err))
		return -1;
	client->phase = FILE_OPEN;
	if (command->parent) {
		log_info("collecting into %s in the background, as pid %d. 'sep -target-system %s -stop' ends it.",
			 quoted(command->file->path), getpid(), command->target);
		background_ready(command->parent);
	}
	return 0;
}

/* If we answer that the file cannot be written, the target keeps the result and asks again. */
static int finish_file(struct client *client, struct error *err)
{
	struct result_file *file = client->command->file;
	int result;

	file->spool.held = false;
	result = spool_sync(file, err);
	if (result < 0)
		return -1;
	if (!result) {
		result_file_finish(file, err);
		client->phase = FILE_FINISHED;
	}
	wire_put(&client->wire, FRAME_DONE, err->text, result ? strlen(err->text) : 0);
	return 0;
}

static int take_state(struct client *client, const struct frame *frame, struct error *err)
{
	struct result_file *file = client->command->file;
	int state = frame->size == 1 && file ? frame->body[0] : 0;

	if (client->phase == FILE_AWAITED && state == REMOTE_FILE_BEGUN)
		return begin_file(client, err);
	if (client->phase == FILE_AWAITED &&
	    (state == REMOTE_FILE_DISCARDED || state == REMOTE_FILE_FINISHED)) {
		client->phase = FILE_DISCARDED;
	} else if (client->phase == FILE_OPEN && state == REMOTE_FILE_EMPTIED) {
		spool_restart(file);
		client->is_flight = true;
	} else if (client->phase == FILE_OPEN && state == REMOTE_FILE_DISCARDED) {
		result_file_discard(file);
		client->phase = FILE_DISCARDED;
	} else if (client->phase == FILE_OPEN && state == REMOTE_FILE_FINISHED) {
		return finish_file(client, err);
	} else {
		return refuse_frame(client, err);
	}
	wire_put(&client->wire, FRAME_DONE, NULL, 0);
	return 0;
}

static int take_file(struct client *client, const struct frame *frame, struct error *err)
{
	struct result_file *file = client->command->file;

	/* A launched program's status can come after the rest. */
	if (client->phase != FILE_OPEN && client->phase != FILE_FINISHED)
		return refuse_frame(client, err);
	if (!frame->size)
		file->spool.held = false;
	for (size_t at = 0; at < frame->size;) {
		ssize_t done = write(file->spool.memory, frame->body + at, frame->size - at);

		if (done <= 0)
			return error_set(err, STATUS_FAILED,
					 "cannot write %s: %s. What was written before can still be reported. Make room, or name another place with -out.",
					 quoted(file->path), strerror(done ? errno : ENOSPC));
		at += (size_t)done;
	}
	client->received += frame->size;
	return frame->size ? 0 : spool_poll(file, err);
}

int client_poll_file(struct client *client, struct error *err)
{
	struct result_file *file = client->command->file;

	if (client->phase != FILE_OPEN)
		return 0;
	if (spool_poll(file, err))
		return -1;
	/* A report may be reading the version of a flight recorder that has just been replaced. */
	if (!client->is_flight)
		spool_trim(file);
	else if (file->spool.held)
		result_file_trim_original(file);
	if (!client->is_flight && !client->overflowed && spool_is_full(file)) {
		client->overflowed = true;
		log_alert("%u MiB are waiting to be written, which ends the collection.",
			  SPOOL_MOST_KEPT >> 20);
		wire_put(&client->wire, FRAME_INTERRUPT, NULL, 0);
	}
	return 0;
}

int client_save_file(struct client *client, int result, struct error *err)
{
	struct result_file *file = client->command->file;
	struct error own;
	int saved;

	if ((client->phase != FILE_OPEN && client->phase != FILE_FINISHED) || file->spool.held)
		return result;
	saved = spool_sync(file, &own);
	if (!saved)
		return result;
	if (saved == SPOOL_UNSAVED)
		spool_rescue(file, &own);
	if (result && !client->exited)
		log_alert("%s", err->text);
	*err = own;
	return -1;
}

static int take_exit(struct client *client, const struct frame *frame, struct error *err)
{
	unsigned int status = frame->size ? (unsigned char)frame->body[0] : UINT_MAX;
	bool differs = strcmp(client->greeting.version, SEP_VERSION) != 0;
	char __autofree *text = NULL;
	char __autofree *escaped = NULL;

	if (status > STATUS_PROGRAM ||
	    (status == STATUS_OK && client->command->file && client->phase < FILE_FINISHED))
		return refuse_frame(client, err);
	text = xstrndup(frame->body + 1, frame->size - 1);
	escaped = text_escape_lines(text);
	error_set(&client->verdict, (enum status)status, "on %s: %s", client->command->host,
		  escaped);
	if (status == STATUS_USAGE && differs)
		error_set(&client->verdict, STATUS_USAGE,
			  "%s The sep there is version %s, and this one '" SEP_VERSION "'.",
			  client->verdict.text, quoted(client->greeting.version));
	client->exited = true;
	return 0;
}

int client_take_frames(struct client *client, struct error *err)
{
	struct frame frame;
	int result = 0;

	while (!result && !client->output.count && !client->exited) {
		int got = wire_take(&client->wire, &frame);

		if (got <= 0)
			return got ? refuse_frame(client, err) : 0;
		if (frame.kind == FRAME_STDOUT || frame.kind == FRAME_STDERR)
			take_output(client, &frame);
		else if (frame.kind == FRAME_STATE)
			result = take_state(client, &frame, err);
		else if (frame.kind == FRAME_FILE)
			result = take_file(client, &frame, err);
		else if (frame.kind == FRAME_EXIT)
			result = take_exit(client, &frame, err);
		else if (frame.kind != FRAME_HEARTBEAT)
			result = refuse_frame(client, err);
	}
	return result;
}
