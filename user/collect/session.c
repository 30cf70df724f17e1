// SPDX-License-Identifier: GPL-2.0
#include "collect/collection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/attach.h"
#include "collect/background.h"
#include "collect/choose.h"
#include "collect/control.h"
#include "collect/launch.h"
#include "collect/process.h"
#include "collect/say.h"
#include "collect/signals.h"
#include "collect/unsaved.h"
#include "collect/uplink.h"

#define FLUSH_NS	(500 * NSEC_PER_MSEC)
/* A runtime's list of its code has no times, so it is read as often as samples are. */
#define JIT_DRAIN_NS	(50 * NSEC_PER_MSEC)
/* For the first child of a daemon to fork the second and exit. */
#define SETTLE_US	100000
#define NEVER		UINT64_MAX

enum {
	WATCH_SOURCE, WATCH_SIGNALS, WATCH_CONTROL, WATCH_TARGET, WATCH_UPLINK, WATCH_KEYS,
	NR_WATCHED
};

struct collection {
	const struct request *request;
	struct store store;
	struct launch launch;
	struct attach_watch attached;
	struct pids orphans;	/* of the launched program, once it has ended */
	struct source *source;
	struct intake intake;
	struct pollfd watched[NR_WATCHED];

	bool sampling;
	uint64_t start_time;
	uint64_t resume_time, flush_time, reading_time, end_time;
	const char *end_cause;	/* set to end it */
	bool cancelled;

	struct control_clients waiting;	/* those that want to know when it is over */
};

static void watch(struct collection *col, int what, int fd)
{
	col->watched[what] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

static void unwatch(struct collection *col, int what)
{
	if (col->watched[what].fd >= 0)
		close(col->watched[what].fd);
	col->watched[what].fd = -1;
}

/* Blocks for the next signal. True if it asks us to end. */
static bool take_signal(struct collection *col)
{
	int number = signals_take(col->watched[WATCH_SIGNALS].fd, NULL);

	if (signal_is_of_screen(number))
		top_take_signal(&col->store.top, number);
	return number && number != SIGCHLD && !signal_is_of_screen(number);
}

static void set_sampling(struct collection *col, bool sampling)
{
	col->resume_time = NEVER;
	if (col->sampling == sampling)
		return;
	col->sampling = sampling;
	if (!sampling)
		col->source->ops->set_sampling(col->source, false);
	intake_drain(&col->intake);
	intake_moment(&col->intake, sampling ? RECORDER_RESUME : RECORDER_PAUSE,
		      source_now(col->source), "");
	if (sampling)
		col->source->ops->set_sampling(col->source, true);
}

static void announce(const struct collection *col)
{
	const char *verb = col->request->counting ? "counting" : "sampling";
	const struct source *source = col->source;
	char events[SEP_LABEL_LEN];

	events_label(&source->events, events, sizeof(events));
	if (source->reason)
		say("%s %s with the %s engine, because %s", verb, events, source->engine,
		    source->reason);
	else if (source->driver_engine == SEP_ENGINE_DIRECT)
		say("%s %s with the direct engine. Until it ends, other programs cannot open hardware perf events%s.",
		    verb, events, source->paused_watchdog ? " and the NMI watchdog is paused" : "");
	else
		say("%s %s with the %s engine.", verb, events, source->engine);
}

static void listen_for_control(struct collection *col)
{
	const struct outfile *file = &col->store.file;
	uint32_t tag = file->absolute ? (uint32_t)outfile_tag(file->absolute) : 0;
	char events[SEP_LABEL_LEN];

	events_label(&col->source->events, events, sizeof(events));
	watch(col, WATCH_CONTROL,
	      control_listen(file->fd, tag, col->source->driver_engine, events));
	if (col->watched[WATCH_CONTROL].fd < 0)
		say("'sep -stop' cannot reach this collection (%s). End it with 'kill %d'.",
		    strerror(errno), getpid());
}

static void set_times(struct collection *col)
{
	const struct request *request = col->request;
	uint64_t now = monotonic_ns();

	col->start_time = now;
	col->flush_time = now + FLUSH_NS;
	now += request->delay_ns;
	col->resume_time = request->delay_ns ? now : NEVER;
	col->reading_time = request->counting && request->interval_ns ? now + request->interval_ns :
									NEVER;
	col->end_time = request->duration_ns ? now + request->duration_ns : NEVER;
	if (request->duration_ns)
		source_set_deadline(col->source, col->end_time);
}

static int begin(struct collection *col, struct error *err)
{
	const struct request *request = col->request;
	struct pids targets = {};

	if ((request->background && background_fork(err)) ||
	    store_prepare(&col->store, request, &col->intake, err) ||
	    launch_prepare(&col->launch, request, err) ||
	    attach_watch_open(&col->attached, &request->awaited, err))
		return -1;
	/* A closed pipe or a limit on file size must be an error, and not the end of us. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (!request->system_wide)
		targets = col->launch.pid ? (struct pids){ &col->launch.pid, 1, 1 } :
					    request->attached;
	col->source = choose_source(request, &targets, err);
	if (!col->source)
		return -1;
	watch(col, WATCH_SIGNALS, signals_catch(request->delivery.live, err));
	if (col->watched[WATCH_SIGNALS].fd < 0 ||
	    intake_prepare(&col->intake, request, col->source, col->launch.pid, err))
		return -1;
	watch(col, WATCH_SOURCE, col->source->fd);
	watch(col, WATCH_UPLINK, uplink ? uplink->socket : -1);
	announce(col);

	set_times(col);
	col->sampling = !request->start_paused && !request->delay_ns;
	col->source->ops->set_sampling(col->source, col->sampling);

	/* The file comes last, so that a program that cannot start leaves an older one alone. */
	if (launch_go(&col->launch, err) || store_open(&col->store, col->start_time, err))
		return -1;
	if (!col->sampling)
		intake_moment(&col->intake, RECORDER_PAUSE, col->start_time, "");
	listen_for_control(col);
	uplink_tell(UPLINK_BEGUN, err);
	if (request->background) {
		say("collecting into %s in the background, as pid %d. 'sep -stop' ends it.",
		    quoted(col->store.file.path), getpid());
		background_detach();
	}
	return 0;
}

static void obey(struct collection *col, const struct control_request *request)
{
	switch (request->verb) {
	case CONTROL_STOP:
	case CONTROL_CANCEL:
		col->cancelled = request->verb == CONTROL_CANCEL;
		col->end_cause = "stop";
		*array_push(&col->waiting) = request->client;
		return;
	case CONTROL_PAUSE:
	case CONTROL_RESUME:
		set_sampling(col, request->verb == CONTROL_RESUME);
		break;
	case CONTROL_MARK:
		intake_drain(&col->intake);
		intake_moment(&col->intake, RECORDER_MARK, source_now(col->source), request->text);
		break;
	case CONTROL_SNAPSHOT:
		snapshot_take(&col->store.snapshots, &col->intake, &col->store.flight,
			      &col->store.file, request);
		return;
	default:
		control_answer(request->client, STATUS_FAILED,
			       "the collection is run by sep " SEP_VERSION ", which does not know that request.");
		return;
	}
	control_answer(request->client, STATUS_OK, "");
}

static void show_progress(const struct collection *col, uint64_t now)
{
	/* A launched program's own output would be written over. */
	if ((col->launch.pid && isatty(STDOUT_FILENO)) || col->request->counting ||
	    col->request->delivery.live)
		return;
	say_progress("%.1f s, %" PRIu64 " samples, %" PRIu64 " lost%s. Ctrl-C ends the collection.",
		     (double)(now - col->start_time) / NSEC_PER_SEC, col->intake.samples,
		     col->intake.lost_samples, col->sampling ? "" : ", paused");
}

static uint64_t time_to_wait(const struct collection *col)
{
	uint64_t now = monotonic_ns(), until = MIN(col->flush_time, store_due(&col->store));

	until = MIN(until, intake_due(&col->intake));
	until = MIN(MIN(until, col->reading_time), MIN(col->resume_time, col->end_time));
	return MIN(until - MIN(now, until), col->request->jit ? JIT_DRAIN_NS : NEVER);
}

static bool has_orphans(struct collection *col)
{
	orphans_list(&col->launch.orphans, &col->orphans);
	return col->orphans.count;
}

/* With -d, what a launched program leaves running is sampled for the rest of that time. */
static bool launched_have_ended(struct collection *col)
{
	bool had_ended = col->launch.ended;

	if (!launch_has_ended(&col->launch))
		return false;
	if (!col->request->duration_ns)
		return true;
	/* Any that was there at the last look has not been reaped since. */
	for (size_t i = 0; i < col->orphans.count; i++)
		if (process_parent(col->orphans.items[i]) == getpid())
			return false;
	if (!has_orphans(col))
		return true;
	if (!had_ended)
		say("%s has ended. The collection follows its descendants until they end or -d runs out.",
		    quoted(col->launch.name));
	return false;
}

static void wait_for_work(struct collection *col)
{
	uint64_t left = time_to_wait(col);
	struct timespec timeout = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	struct control_request request;

	watch(col, WATCH_KEYS, col->store.top.screen.has_keys ? STDIN_FILENO : -1);
	watch(col, WATCH_TARGET, attach_watch_fd(&col->attached));
	/* What has come while we were stopped past the deadline comes after the end. */
	if (ppoll(col->watched, NR_WATCHED, &timeout, NULL) < 0 || monotonic_ns() >= col->end_time)
		return;
	if (col->watched[WATCH_SOURCE].revents || col->request->jit ||
	    monotonic_ns() >= intake_due(&col->intake))
		intake_drain(&col->intake);
	if (col->watched[WATCH_KEYS].revents)
		top_take_keys(&col->store.top);
	if (col->watched[WATCH_UPLINK].revents) {
		col->end_cause = "link";
		col->cancelled = true;
	}
	if (col->watched[WATCH_CONTROL].revents &&
	    control_accept(col->watched[WATCH_CONTROL].fd, &request))
		obey(col, &request);
	if (col->watched[WATCH_SIGNALS].revents && take_signal(col))
		col->end_cause = "signal";
	else if ((col->watched[WATCH_TARGET].revents && attach_watch_ended(&col->attached)) ||
		 launched_have_ended(col))
		col->end_cause = "target";
}

static int do_chores(struct collection *col, uint64_t now, struct error *err)
{
	uint64_t interval = col->request->interval_ns;

	if (now >= col->resume_time)
		set_sampling(col, true);
	if (now >= col->reading_time) {
		col->reading_time += ((now - col->reading_time) / interval + 1) * interval;
		intake_read_counts(&col->intake);
	}
	if (now >= col->flush_time) {
		col->flush_time = now + FLUSH_NS;
		if (intake_flush(&col->intake, err))
			return -1;
		show_progress(col, now);
	}
	return store_tend(&col->store, &col->end_cause, err);
}

static int collect(struct collection *col, struct error *err)
{
	while (!col->end_cause) {
		uint64_t now;

		wait_for_work(col);
		now = monotonic_ns();
		if (col->source->revoked_at && col->source->revoked_at < col->end_time) {
			col->end_cause = "released";
		} else if (now >= col->end_time) {
			col->end_cause = "duration";
		} else if (col->source->target_gone) {
			col->end_cause = "target";
		} else if (!col->end_cause && do_chores(col, now, err)) {
			col->end_cause = "error";
			return -1;
		}
	}
	return 0;
}

static void take_late_requests(struct collection *col)
{
	struct control_request late;

	while (control_accept(col->watched[WATCH_CONTROL].fd, &late)) {
		if (late.file >= 0)
			close(late.file);
		if (late.verb == CONTROL_STOP)
			*array_push(&col->waiting) = late.client;
		else
			control_answer(late.client, STATUS_FAILED, "the collection has just ended.");
	}
	unwatch(col, WATCH_CONTROL);
}

static int save(struct collection *col, struct error *err)
{
	struct unsaved unsaved = {
		.store = &col->store,
		.cause = col->cancelled ? NULL : col->end_cause,
		.listener = col->watched[WATCH_CONTROL].fd,
		.signals = col->watched[WATCH_SIGNALS].fd,
		.stoppers = &col->waiting,
	};
	int result = store_finish(&col->store, unsaved.cause, err);

	if (result == SPOOL_UNSAVED)
		result = unsaved_wait(&unsaved, err);
	col->cancelled |= col->store.file.discarded;
	return result;
}

/* A program that Ctrl-C has ended together with the collection has not failed. */
static bool program_has_failed(const struct collection *col)
{
	return col->launch.wait_status && !strcmp(col->end_cause, "target");
}

/* Frees the PMU first: finishing the file can take a while. */
static int end(struct collection *col, int result, struct error *err)
{
	struct source *source = col->source;
	struct error later;
	uint64_t time;
	char *words;

	source->ops->set_sampling(source, false);
	time = MIN(source->revoked_at ?: NEVER, source_now(source));
	if (col->reading_time != NEVER)
		intake_read_counts(&col->intake);
	source->ops->release(source);
	say_clear_progress();

	intake_close(&col->intake, time);
	if (save(col, result ? &later : err))
		result = -1;
	take_late_requests(col);
	source_close(source);
	col->source = NULL;
	outfile_finish(&col->store.file, &later);
	outfile_settle(&col->store.file, result || program_has_failed(col));

	if (result)
		words = xstrdup(err->text);
	else if (say_is_quiet() && !col->waiting.count)
		words = xstrdup("");
	else
		words = store_words(&col->store);
	if (!result && !say_is_quiet())
		fputs(words, stderr);
	/* Whoever has asked for the end may want to unmount the disk next. */
	if (!col->launch.pid)
		store_close(&col->store);
	for (size_t i = 0; i < col->waiting.count; i++)
		control_answer(col->waiting.items[i], result ? err->status : STATUS_OK, words);
	free(words);
	return result;
}

static void await_program(struct collection *col)
{
	struct launch *launch = &col->launch;

	if (launch->running && !launch_has_ended(launch))
		say("waiting for %s (pid %d) to end. sep does not signal it.", quoted(launch->name),
		    launch->pid);
	while (launch->running && !launch_has_ended(launch))
		if (take_signal(col) && !launch_has_ended(launch))
			return;
}

static void name_orphans(struct collection *col)
{
	char *advice;

	if (say_is_quiet() || !has_orphans(col))
		return;
	usleep(SETTLE_US);
	if (!has_orphans(col))
		return;
	advice = attach_advice(col->request, &col->orphans);
	say("%s has left %s running:%s", quoted(col->launch.name),
	    col->orphans.count == 1 ? "a descendant" : "descendants", advice);
	free(advice);
}

static int judge_program(struct collection *col, struct error *err)
{
	if (col->launch.ended && store_program_status(&col->store, col->launch.wait_status, err))
		return -1;
	return store_sync(&col->store, err) ?: launch_verdict(&col->launch, err);
}

int collection_run(const struct request *request, struct error *err)
{
	struct collection col = { .request = request, .store.file.fd = -1 };
	int result;

	for (int i = 0; i < NR_WATCHED; i++)
		watch(&col, i, -1);
	result = begin(&col, err);
	if (!result)
		result = end(&col, collect(&col, err), err);
	source_close(col.source);
	if (result && col.launch.running)
		say("the collection has failed: %s", err->text);

	if (!col.watched[WATCH_UPLINK].revents)
		await_program(&col);
	if (col.launch.ended)
		name_orphans(&col);
	if (!result && col.launch.pid && !col.cancelled)
		result = judge_program(&col, err);

	launch_close(&col.launch);
	attach_watch_close(&col.attached);
	free(col.orphans.items);
	store_close(&col.store);
	intake_free(&col.intake);
	free(col.waiting.items);
	return result;
}
