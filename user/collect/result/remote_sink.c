// SPDX-License-Identifier: GPL-2.0
#include "collect/result/remote_sink.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/util.h"

static bool notify(const struct remote_sink *sink, enum remote_file_state state)
{
	return send(sink->socket, &(char){ (char)state }, 1, MSG_NOSIGNAL) == 1;
}

/* Waits for the answer, or the client's loss. An answer is a byte, and the reason of a failure. */
static int request(const struct remote_sink *sink, enum remote_file_state state, struct error *err)
{
	char answer[sizeof(err->text)] = "";

	if (notify(sink, state))
		TEMP_FAILURE_RETRY(recv(sink->socket, answer, sizeof(answer) - 1, 0));
	return answer[1] ? error_set(err, STATUS_FAILED, "the client %s", answer + 1) : 0;
}

static int remote_create(struct result_file *file, struct error *err)
{
	(void)err;
	file->fd = file->remote->file;
	return 0;
}

/* The client keeps the old version meanwhile, so here the replacement is the file, emptied. */
static int remote_open_replacement(struct result_file *file, bool urgent)
{
	(void)urgent;
	request(file->remote, REMOTE_FILE_EMPTIED, &(struct error){});
	file->replacement = file->fd;
	return ftruncate(file->fd, 0) || lseek(file->fd, 0, SEEK_SET) ? errno : 0;
}

static int remote_commit_replacement(struct result_file *file)
{
	notify(file->remote, REMOTE_FILE_WHOLE);
	return 0;
}

static int remote_finish(struct result_file *file, struct error *err)
{
	return request(file->remote, REMOTE_FILE_FINISHED, err);
}

static void remote_discard(struct result_file *file)
{
	request(file->remote, REMOTE_FILE_DISCARDED, &(struct error){});
}

/* A nameless file is always intact, since nobody else can reach it. */
static const struct result_ops remote_ops = {
	.create = remote_create,
	.open_replacement = remote_open_replacement,
	.commit_replacement = remote_commit_replacement,
	.finish = remote_finish,
	.discard = remote_discard,
};

int remote_sink_prepare(const struct remote_sink *sink, struct result_file *file)
{
	*file = (struct result_file){ &remote_ops, sink, .path = xstrdup(sink->name), .fd = -1 };
	return 0;
}

void remote_sink_begin(const struct remote_sink *sink)
{
	if (sink)
		notify(sink, REMOTE_FILE_BEGUN);
}
