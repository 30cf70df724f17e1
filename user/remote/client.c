// SPDX-License-Identifier: GPL-2.0
#include "remote/client.h"

#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/background.h"
#include "collect/draft.h"
#include "collect/say.h"
#include "collect/uplink.h"

int client_begin(struct client *client, struct error *err)
{
	const struct errand *errand = client->errand;
	const char *name = errand->file ? errand->file->path : "";
	uint64_t tag = htole64(errand->tag);
	size_t size = sizeof(tag) + strlen(name);
	char *body;

	if (client->greeting.protocol != WIRE_PROTOCOL)
		return error_set(err, STATUS_DRIVER,
				 "the sep on %s is version %s, of protocol %lu, and this one is '%s', of protocol %d. They cannot work together: install one version on both, or choose another there with -remote-sep.",
				 errand->host, quoted(client->greeting.version),
				 client->greeting.protocol, SEP_VERSION, WIRE_PROTOCOL);
	for (char *const *word = errand->argv; *word; word++)
		wire_put(&client->wire, FRAME_ARGUMENT, *word, strlen(*word));
	body = xmemdup(&tag, sizeof(tag), size + 1);
	memcpy(body + sizeof(tag), name, strlen(name) + 1);
	wire_put(&client->wire, FRAME_RUN, body, size);
	free(body);
	return 0;
}

static int refuse_frame(const struct client *client, struct error *err)
{
	return error_set(err, STATUS_FAILED,
			 "%s sent what sep's protocol does not allow. Check that nothing else there writes to the session's output.",
			 client->errand->host);
}

static void take_output(struct client *client, const struct frame *frame)
{
	int stream = frame->kind == FRAME_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
	struct frame shown = *frame;
	char *escaped = NULL;

	if (!client->errand->has_program && isatty(stream)) {
		char *text = xstrndup(frame->body, frame->size);

		escaped = say_escape_lines(text);
		shown = (struct frame){ frame->kind, escaped, strlen(escaped) };
		free(text);
	}
	say_clear_progress();
	client->stream = stream;
	memcpy(array_reserve(&client->output, shown.size), shown.body, shown.size);
	client->output.count = shown.size;
	free(escaped);
}

/* A pipe that is ready takes PIPE_BUF bytes at once, so a slow reader cannot stop the pulse. */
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
	const struct errand *errand = client->errand;

	if (spool_open(errand->file, err) || outfile_create(errand->file, err))
		return -1;
	client->phase = FILE_OPEN;
	if (errand->background) {
		say("collecting into %s in the background, as pid %d. 'sep -target-system %s -stop' ends it.",
		    quoted(errand->file->path), getpid(), errand->target);
		background_detach();
	}
	return 0;
}

/* The target keeps the result for as long as it hears that we cannot write it. */
static int finish_file(struct client *client, struct error *err)
{
	struct outfile *file = client->errand->file;
	int result;

	spool_show(file);
	result = spool_sync(file, err);
	if (result < 0)
		return -1;
	if (!result) {
		outfile_finish(file, err);
		client->phase = FILE_FINISHED;
	}
	wire_put(&client->wire, FRAME_DONE, err->text, result ? strlen(err->text) : 0);
	return 0;
}

static int take_news(struct client *client, const struct frame *frame, struct error *err)
{
	struct outfile *file = client->errand->file;
	int news = frame->size == 1 && file ? frame->body[0] : 0;

	if (client->phase == FILE_AWAITED && news == UPLINK_BEGUN)
		return begin_file(client, err);
	if (client->phase == FILE_AWAITED &&
	    (news == UPLINK_DISCARDED || news == UPLINK_FINISHED)) {
		client->phase = FILE_DISCARDED;
	} else if (client->phase == FILE_OPEN && news == UPLINK_EMPTIED) {
		spool_restart(file);
		client->is_flight = true;
	} else if (client->phase == FILE_OPEN && news == UPLINK_DISCARDED) {
		outfile_discard(file);
		client->phase = FILE_DISCARDED;
	} else if (client->phase == FILE_OPEN && news == UPLINK_FINISHED) {
		return finish_file(client, err);
	} else {
		return refuse_frame(client, err);
	}
	wire_put(&client->wire, FRAME_DONE, NULL, 0);
	return 0;
}

static int take_file(struct client *client, const struct frame *frame, struct error *err)
{
	struct outfile *file = client->errand->file;

	/* A launched program's status can come after the rest. */
	if (client->phase != FILE_OPEN && client->phase != FILE_FINISHED)
		return refuse_frame(client, err);
	if (!frame->size)
		spool_show(file);
	for (size_t at = 0; at < frame->size;) {
		ssize_t done = write(file->spool.memory, frame->body + at, frame->size - at);

		if (done <= 0)
			return error_set(err, STATUS_FAILED,
					 "cannot write %s: %s. What was written before can still be reported. Make room, or name another place with -out.",
					 quoted(file->path), strerror(done ? errno : ENOSPC));
		at += (size_t)done;
	}
	client->received += frame->size;
	return frame->size ? 0 : spool_tend(file, err);
}

int client_tend_file(struct client *client, struct error *err)
{
	struct outfile *file = client->errand->file;

	if (client->phase != FILE_OPEN)
		return 0;
	if (spool_tend(file, err))
		return -1;
	/* A report may be reading the version of a flight recorder that has just been replaced. */
	if (!client->is_flight)
		spool_trim(file);
	else if (file->spool.held)
		draft_free_first(file);
	return !client->is_flight && spool_is_full(file);
}

int client_save_file(struct client *client, int result, struct error *err)
{
	struct outfile *file = client->errand->file;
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
		say_alert("%s", err->text);
	*err = own;
	return -1;
}

static int take_exit(struct client *client, const struct frame *frame, struct error *err)
{
	unsigned int status = frame->size ? (unsigned char)frame->body[0] : UINT_MAX;
	bool differs = strcmp(client->greeting.version, SEP_VERSION) != 0;
	char *text, *escaped;

	if (status > STATUS_PROGRAM ||
	    (status == STATUS_OK && client->errand->file && client->phase < FILE_FINISHED))
		return refuse_frame(client, err);
	text = xstrndup(frame->body + 1, frame->size - 1);
	escaped = say_escape_lines(text);
	error_set(&client->verdict, (enum status)status, "on %s: %s", client->errand->host,
		  escaped);
	if (status == STATUS_USAGE && differs)
		error_set(&client->verdict, STATUS_USAGE,
			  "%s The sep there is version %s, and this one '" SEP_VERSION "'.",
			  client->verdict.text, quoted(client->greeting.version));
	client->exited = true;
	free(escaped);
	free(text);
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
		else if (frame.kind == FRAME_NEWS)
			result = take_news(client, &frame, err);
		else if (frame.kind == FRAME_FILE)
			result = take_file(client, &frame, err);
		else if (frame.kind == FRAME_EXIT)
			result = take_exit(client, &frame, err);
		else if (frame.kind != FRAME_PULSE)
			result = refuse_frame(client, err);
	}
	return result;
}
