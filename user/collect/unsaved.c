// SPDX-License-Identifier: GPL-2.0
#include "collect/unsaved.h"

#include <poll.h>
#include <unistd.h>

#include "base/log.h"
#include "collect/result/remote_sink.h"
#include "sys/signals.h"

#define RETRY_NS		NSEC_PER_SEC
/* A user whose -stop failed will make room and repeat it, and should still find us. */
#define RETRY_AFTER_STOP_NS	(10 * NSEC_PER_SEC)
/* A script must not wait for ever. */
#define TIMEOUT_S		60

enum { WATCH_CONTROL, WATCH_SIGNALS, WATCH_CLIENT, NR_WATCHED };
enum step { STEP_WAIT, STEP_RETRY, STEP_CANCEL, STEP_GIVE_UP };

static char *advice(const struct error *why)
{
	return xasprintf("%s Sampling has ended, and pid %d keeps the result in memory. Make room, and it is written; 'sep -stop' says when that is done. Or save it elsewhere with 'sep -snapshot NAME', and then 'sep -cancel'.",
			 why->text, getpid());
}

static void refuse_stoppers(struct control_clients *stoppers, const struct error *why)
{
	char __autofree *text = advice(why);

	while (stoppers->count)
		control_answer(stoppers->items[--stoppers->count], STATUS_FAILED, text);
}

static enum step handle_request(const struct unsaved *unsaved, struct control_request *request)
{
	switch (request->verb) {
	case CONTROL_STOP:
	case CONTROL_CANCEL:
		*array_push(unsaved->stoppers) = request->client;
		return request->verb == CONTROL_STOP ? STEP_RETRY : STEP_CANCEL;
	case CONTROL_SNAPSHOT:
		snapshot_take_result(&unsaved->output->file, request);
		return STEP_WAIT;
	default:
		control_answer(request->client, STATUS_FAILED,
			       "the collection has ended, and only waits until its file can be written.");
		return STEP_WAIT;
	}
}

static enum step await_step(const struct unsaved *unsaved, uint64_t retry_time)
{
	const struct remote_sink *remote = unsaved->output->file.remote;
	struct pollfd watched[NR_WATCHED] = {
		[WATCH_CONTROL] = { unsaved->listener, POLLIN, 0 },
		[WATCH_SIGNALS] = { unsaved->signals, POLLIN, 0 },
		[WATCH_CLIENT] = { remote ? remote->socket : -1, POLLIN, 0 },
	};
	uint64_t now = monotonic_ns();
	struct control_request request;

	if (now >= retry_time)
		return STEP_RETRY;
	poll(watched, NR_WATCHED, (int)((retry_time - now) / NSEC_PER_MSEC) + 1);
	if (watched[WATCH_CLIENT].revents ||
	    (watched[WATCH_SIGNALS].revents && signals_take(unsaved->signals, NULL) != SIGCHLD))
		return STEP_GIVE_UP;
	if (watched[WATCH_CONTROL].revents && control_accept(unsaved->listener, &request))
		return handle_request(unsaved, &request);
	return STEP_WAIT;
}

int unsaved_wait(const struct unsaved *unsaved, struct error *err)
{
	struct output *output = unsaved->output;
	uint64_t retry_ns = RETRY_NS, give_up_time = monotonic_ns() + TIMEOUT_S * NSEC_PER_SEC;
	char __autofree *text = advice(err);
	int result;

	log_alert("%s On Ctrl-C it goes to a temporary folder.", text);
	/* Nobody would hear where a collection in the background had put it. */
	if (output->request->unattended)
		give_up_time = NEVER;
	do {
		uint64_t retry_time;
		enum step step;

		if (unsaved->stoppers->count) {
			refuse_stoppers(unsaved->stoppers, err);
			retry_ns = RETRY_AFTER_STOP_NS;
			give_up_time = NEVER;
		}
		retry_time = monotonic_ns() + retry_ns;
		do {
			step = await_step(unsaved, retry_time);
		} while (step == STEP_WAIT);
		result = output_finish(output, step == STEP_CANCEL ? NULL : unsaved->cause, err);
		if (result == SPOOL_UNSAVED &&
		    (step == STEP_GIVE_UP || monotonic_ns() >= give_up_time)) {
			give_up_time = NEVER;
			/* A client that has all of the result rescues it on its own machine. */
			if (output->only_client_lacks || spool_rescue(&output->file, err) ||
			    step == STEP_GIVE_UP)
				result = -1;
		}
	} while (result == SPOOL_UNSAVED);
	return result;
}
