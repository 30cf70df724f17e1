// SPDX-License-Identifier: GPL-2.0
#include "collect/session.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "collect/attach.h"
#include "collect/background.h"
#include "collect/itt/server.h"
#include "collect/launch.h"
#include "collect/plan_log.h"
#include "collect/result/remote_sink.h"
#include "collect/unsaved.h"
#include "source/select.h"
#include "sys/control.h"
#include "sys/procfs.h"
#include "sys/signals.h"

#define FLUSH_NS	(500 * NSEC_PER_MSEC)
/* A perf map has no times, so -jit reads it often, and drains the samples each time. */
#define JIT_DRAIN_NS	(50 * NSEC_PER_MSEC)
/* For the first child of a daemon to fork the second and exit. */
#define SETTLE_US	100000

enum {
	WATCH_SOURCE, WATCH_SIGNALS, WATCH_CONTROL, WATCH_TARGET, WATCH_CLIENT, WATCH_KEYS,
	WATCH_ITT, NR_WATCHED
};

struct session {
	const struct request *request;
	struct output output;
	struct launch launch;
	struct itt_server itt;
	struct attach_watch attached;
	struct pids orphans;	/* of the launched program, once it has ended */
	struct source *source;
	struct pipeline pipeline;
	struct pollfd watched[NR_WATCHED];

	bool sampling;
	uint64_t start_time;
	uint64_t resume_time, flush_time, reading_time, end_time;
	const char *end_cause;	/* set to end it */
	bool cancelled;

	struct control_clients waiting;	/* those that want to know when it is over */
};

static void watch(struct session *session, int what, int fd)
{
	session->watched[what] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

/* Blocks for the next signal. True if it asks us to end. */
static bool take_signal(struct session *session)
{
	int number = signals_take(session->watched[WATCH_SIGNALS].fd, NULL);

	if (signal_is_for_screen(number))
		top_take_signal(&session->output.top, number);
	return number && number != SIGCHLD && !signal_is_for_screen(number);
}

static void set_sampling(struct session *session, bool sampling)
{
	struct itt *itt = session->pipeline.itt;

	session->resume_time = NEVER;
	if (itt && itt->has_gate) {
		pipeline_drain(&session->pipeline);
		itt_set_paused(itt, !sampling, itt->tasks.time);
		return;
	}
	if (session->sampling == sampling)
		return;
	session->sampling = sampling;
	log_debug("sampling is %s", sampling ? "resumed" : "paused");
	if (!sampling)
		session->source->ops->set_sampling(session->source, false);
	pipeline_drain(&session->pipeline);
	pipeline_marker(&session->pipeline, sampling ? TB7_MARKER_RESUME : TB7_MARKER_PAUSE,
			source_now(session->source), "");
	if (sampling)
		session->source->ops->set_sampling(session->source, true);
}

static void announce(const struct session *session)
{
	const char *verb = session->request->counting ? "counting" : "sampling";
	const struct source *source = session->source;
	char events[SEP_LABEL_LEN];

	events_label(&source->events, events, sizeof(events));
	if (source->reason && source->brief_reason) {
		log_info("%s %s with the %s engine%s.", verb, events, source->engine,
			 source->brief_reason);
		log_debug("that engine was chosen because %s", source->reason);
	} else if (source->reason) {
		log_info("%s %s with the %s engine, because %s", verb, events, source->engine,
			 source->reason);
	} else if (source->driver_engine == SEP_ENGINE_DIRECT) {
		log_info("%s %s with the direct engine. Until it ends, other programs cannot open hardware perf events%s.",
			 verb, events,
			 source->paused_watchdog ? " and the NMI watchdog is paused" : "");
	} else {
		log_info("%s %s with the %s engine.", verb, events, source->engine);
	}
}

static void listen_for_control(struct session *session)
{
	const struct result_file *file = &session->output.file;
	struct control_peer self = {
		.tag = file->absolute ? (uint32_t)result_file_tag(file->absolute) : 0,
		.info.engine = session->source->driver_engine,
	};
	struct stat status;

	if (file->remote && file->remote->unlisted)
		return;
	if (file->remote) {
		self.inode = file->remote->tag;
	} else if (!fstat(file->fd, &status)) {
		self.device = status.st_dev;
		self.inode = status.st_ino;
	}
	events_label(&session->source->events, self.info.label, sizeof(self.info.label));
	watch(session, WATCH_CONTROL, control_listen(&self));
	if (session->watched[WATCH_CONTROL].fd < 0)
		log_info("'sep -stop' cannot reach this collection (%s). End it with 'kill %d'.",
			 strerror(errno), getpid());
}

static void set_times(struct session *session)
{
	const struct request *request = session->request;
	uint64_t now = monotonic_ns();

	session->start_time = now;
	session->flush_time = now + FLUSH_NS;
	now += request->delay_ns;
	session->resume_time = request->delay_ns ? now : NEVER;
	session->reading_time = request->counting && request->interval_ns ?
					now + request->interval_ns :
					NEVER;
	session->end_time = request->duration_ns ? now + request->duration_ns : NEVER;
	if (request->duration_ns) {
		session->source->deadline = session->end_time;
		session->source->ops->arm_deadline(session->source);
	}
}

static int begin(struct session *session, struct error *err)
{
	const struct request *request = session->request;
	int parent = request->background ? background_enter(err) : 0;
	struct pids targets = {};

	if (parent < 0 || output_prepare(&session->output, request, &session->pipeline, err) ||
	    itt_server_open(&session->itt, request, err) ||
	    launch_prepare(&session->launch, request, session->itt.variables, err) ||
	    attach_watch_open(&session->attached, &request->awaited, err))
		return -1;
	/* A closed pipe or a limit on file size must be an error, and not the end of us. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (!request->system_wide)
		targets = session->launch.pid ? (struct pids){ &session->launch.pid, 1, 1 } :
						request->attached;
	session->source = source_select(request, &targets, err);
	if (!session->source)
		return -1;
	watch(session, WATCH_SIGNALS, signals_catch(request->delivery.live, err));
	if (session->watched[WATCH_SIGNALS].fd < 0 ||
	    pipeline_prepare(&session->pipeline, request, session->source, session->launch.pid,
			     err))
		return -1;
	watch(session, WATCH_SOURCE, session->source->fd);
	watch(session, WATCH_ITT, session->itt.socket);
	watch(session, WATCH_CLIENT,
	      session->output.file.remote ? session->output.file.remote->socket : -1);
	plan_log(request, session->source);
	announce(session);

	set_times(session);
	session->sampling = !request->start_paused && !request->delay_ns;
	session->source->ops->set_sampling(session->source, session->sampling);

	/* The file comes last, so that a program that cannot start leaves an older one alone. */
	if (launch_go(&session->launch, err) ||
	    output_open(&session->output, session->start_time, err))
		return -1;
	if (!session->sampling)
		pipeline_marker(&session->pipeline, TB7_MARKER_PAUSE, session->start_time, "");
	listen_for_control(session);
	remote_sink_begin(session->output.file.remote);
	if (request->background) {
		log_info("collecting into %s in the background, as pid %d. 'sep -stop' ends it.",
			 quoted(session->output.file.path), getpid());
		background_ready(parent);
	}
	return 0;
}

static void handle_request(struct session *session, struct control_request *request)
{
	switch (request->verb) {
	case CONTROL_STOP:
	case CONTROL_CANCEL:
		session->cancelled = request->verb == CONTROL_CANCEL;
		session->end_cause = "stop";
		*array_push(&session->waiting) = request->client;
		return;
	case CONTROL_PAUSE:
	case CONTROL_RESUME:
		set_sampling(session, request->verb == CONTROL_RESUME);
		break;
	case CONTROL_MARK:
		pipeline_drain(&session->pipeline);
		pipeline_marker(&session->pipeline, TB7_MARKER_MARK, source_now(session->source),
				request->text);
		break;
	case CONTROL_SNAPSHOT:
		snapshot_take(&session->output.snapshots, &session->pipeline,
			      &session->output.flight, &session->output.file, request);
		return;
	default:
		control_answer(request->client, STATUS_FAILED,
			       "the collection is run by sep " SEP_VERSION ", which does not know that request.");
		return;
	}
	control_answer(request->client, STATUS_OK, "");
}

/* Samples can be dropped afterwards, so the source must now run. Counts cannot. */
static void attach_itt(struct session *session)
{
	bool has_gate = !session->itt.synchronous;

	log_debug("a program has loaded the ITT library");
	pipeline_attach_itt(&session->pipeline, session->itt.shared, has_gate);
	if (has_gate && !session->sampling) {
		session->source->ops->set_sampling(session->source, true);
		session->sampling = true;
	}
}

static void serve_itt(struct session *session)
{
	struct error refusal;
	int op = itt_server_take(&session->itt, &refusal);

	if (op < 0)
		source_notice(session->source, "itt_ignored", "%s", refusal.text);
	else if (op == ITT_ATTACH && !session->pipeline.itt)
		attach_itt(session);
	else if (op == ITT_WAKE)
		pipeline_drain(&session->pipeline);
	else if (op >= ITT_PAUSE && op <= ITT_DETACH)
		set_sampling(session, op == ITT_RESUME);
	if (op == ITT_DETACH)
		session->end_cause = "detach";
	if (op)
		itt_server_reply(&session->itt, op);
}

static void show_progress(const struct session *session, uint64_t now)
{
	/* A launched program's own output would be written over. */
	if ((session->launch.pid && isatty(STDOUT_FILENO)) || session->request->counting ||
	    session->request->delivery.live)
		return;
	log_progress("%.1f s, %" PRIu64 " samples, %" PRIu64 " lost%s. Ctrl-C ends the collection.",
		     (double)(now - session->start_time) / NSEC_PER_SEC, session->pipeline.samples,
		     session->pipeline.lost_samples,
		     pipeline_is_paused(&session->pipeline) ? ", paused" : "");
}

static uint64_t time_to_wait(const struct session *session)
{
	uint64_t now = monotonic_ns();
	uint64_t until = MIN(session->flush_time, output_due(&session->output));

	until = MIN(until, pipeline_due(&session->pipeline));
	until = MIN(MIN(until, session->reading_time),
		    MIN(session->resume_time, session->end_time));
	return MIN(until - MIN(now, until), session->request->jit ? JIT_DRAIN_NS : NEVER);
}

/* With -d, what a launched program leaves running is sampled for the rest of that time. */
static bool launched_have_ended(struct session *session)
{
	bool had_ended = session->launch.ended;

	if (!launch_has_ended(&session->launch))
		return false;
	if (!session->request->duration_ns)
		return true;
	/* Listing them is slow, so first see whether one from the last list is still our child. */
	array_for_each(pid, &session->orphans)
		if (process_parent(*pid) == getpid())
			return false;
	if (!launch_list_orphans(&session->launch, &session->orphans))
		return true;
	if (!had_ended)
		log_info("%s has ended. The collection follows its descendants until they end or -d runs out.",
			 quoted(session->launch.name));
	return false;
}

static void wait_for_work(struct session *session)
{
	uint64_t left = time_to_wait(session);
	struct timespec timeout = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	struct control_request request;

	watch(session, WATCH_KEYS, session->output.top.screen.has_keys ? STDIN_FILENO : -1);
	watch(session, WATCH_TARGET, attach_watch_fd(&session->attached));
	/* If we were stopped until after the deadline, what came meanwhile is too late. */
	if (ppoll(session->watched, NR_WATCHED, &timeout, NULL) < 0 ||
	    monotonic_ns() >= session->end_time)
		return;
	if (session->watched[WATCH_SOURCE].revents || session->request->jit ||
	    monotonic_ns() >= pipeline_due(&session->pipeline))
		pipeline_serve(&session->pipeline);
	if (session->watched[WATCH_ITT].revents)
		serve_itt(session);
	if (session->watched[WATCH_KEYS].revents)
		top_take_keys(&session->output.top);
	if (session->watched[WATCH_CLIENT].revents) {
		session->end_cause = "link";
		session->cancelled = true;
	}
	if (session->watched[WATCH_CONTROL].revents &&
	    control_accept(session->watched[WATCH_CONTROL].fd, &request))
		handle_request(session, &request);
	if (session->watched[WATCH_SIGNALS].revents && take_signal(session))
		session->end_cause = "signal";
	else if ((session->watched[WATCH_TARGET].revents &&
		  attach_watch_ended(&session->attached)) ||
		 launched_have_ended(session))
		session->end_cause = "target";
}

static int run_periodic_work(struct session *session, uint64_t now, struct error *err)
{
	uint64_t interval = session->request->interval_ns;

	if (now >= session->resume_time)
		set_sampling(session, true);
	if (now >= session->reading_time) {
		session->reading_time += ((now - session->reading_time) / interval + 1) * interval;
		pipeline_read_counts(&session->pipeline);
	}
	if (now >= session->flush_time) {
		session->flush_time = now + FLUSH_NS;
		if (pipeline_flush(&session->pipeline, err))
			return -1;
		show_progress(session, now);
	}
	return output_poll(&session->output, &session->end_cause, err);
}

static int collect(struct session *session, struct error *err)
{
	while (!session->end_cause) {
		uint64_t now;

		wait_for_work(session);
		now = monotonic_ns();
		if (session->source->revoked_at &&
		    session->source->revoked_at < session->end_time) {
			session->end_cause = "released";
		} else if (session->pipeline.itt && session->pipeline.itt->detach_time) {
			session->end_cause = "detach";
		} else if (now >= session->end_time) {
			session->end_cause = "duration";
		} else if (session->source->target_gone) {
			session->end_cause = "target";
		} else if (!session->end_cause && run_periodic_work(session, now, err)) {
			session->end_cause = "error";
			return -1;
		}
	}
	return 0;
}

static void take_late_requests(struct session *session)
{
	int *listener = &session->watched[WATCH_CONTROL].fd;
	struct control_request late;

	while (control_accept(*listener, &late)) {
		close_fd(&late.file);
		if (late.verb == CONTROL_STOP)
			*array_push(&session->waiting) = late.client;
		else
			control_answer(late.client, STATUS_FAILED,
				       "the collection has just ended.");
	}
	close_fd(listener);
}

static int save(struct session *session, struct error *err)
{
	struct unsaved unsaved = {
		.output = &session->output,
		.cause = session->cancelled ? NULL : session->end_cause,
		.listener = session->watched[WATCH_CONTROL].fd,
		.signals = session->watched[WATCH_SIGNALS].fd,
		.stoppers = &session->waiting,
	};
	int result = output_finish(&session->output, unsaved.cause, err);

	if (result == SPOOL_UNSAVED)
		result = unsaved_wait(&unsaved, err);
	session->cancelled |= session->output.file.discarded;
	return result;
}

/* A program that Ctrl-C has ended together with the collection has not failed. */
static bool program_has_failed(const struct session *session)
{
	return session->launch.wait_status && !strcmp(session->end_cause, "target");
}

/* Then the time that it takes to stop the counters is no part of the elapsed time. */
static bool counts_one_program(const struct session *session)
{
	const struct request *request = session->request;

	return request->counting && session->launch.ended && !request->duration_ns &&
	       !request->system_wide;
}

/* Frees the PMU first: finishing the file can take a while. */
static int end(struct session *session, int result, struct error *err)
{
	char __autofree *text = NULL;
	struct source *source = session->source;
	struct error later;
	uint64_t time;

	source->ops->set_sampling(source, false);
	time = MIN(source->revoked_at ?: NEVER, source_now(source));
	if (session->reading_time != NEVER)
		pipeline_read_counts(&session->pipeline);
	else if (counts_one_program(session))
		time = MIN(time, session->launch.ended_at);
	source->ops->release(source);
	itt_server_stop(&session->itt);
	log_clear_progress();
	if (session->request->itt && !session->pipeline.itt)
		log_info("-itt saw no ITT call. The program must be linked with ittnotify, and be given sep's environment and network namespace.");

	session->pipeline.user_ns = session->launch.user_ns;
	session->pipeline.system_ns = session->launch.system_ns;
	pipeline_close(&session->pipeline, time);
	log_debug("the collection is over (%s), with %" PRIu64 " samples and %" PRIu64 " lost",
		  session->end_cause, session->pipeline.samples, session->pipeline.lost_samples);
	if (save(session, result ? &later : err))
		result = -1;
	take_late_requests(session);
	source_close(source);
	session->source = NULL;
	result_file_finish(&session->output.file, &later);
	result_file_settle(&session->output.file, result || program_has_failed(session));

	if (result)
		text = xstrdup(err->text);
	else if (log_is_quiet() && !session->waiting.count)
		text = xstrdup("");
	else
		text = output_closing_text(&session->output);
	if (!result && !log_is_quiet())
		fputs(text, stderr);
	/* Whoever has asked for the end may want to unmount the disk next. */
	if (!session->launch.pid)
		output_close(&session->output);
	array_for_each(client, &session->waiting)
		control_answer(*client, result ? err->status : STATUS_OK, text);
	return result;
}

static void await_program(struct session *session)
{
	struct launch *launch = &session->launch;

	if (launch->running && !launch_has_ended(launch))
		log_info("waiting for %s (pid %d) to end. sep does not signal it.",
			 quoted(launch->name), launch->pid);
	while (launch->running && !launch_has_ended(launch))
		if (take_signal(session) && !launch_has_ended(launch))
			return;
}

static void report_orphans(struct session *session)
{
	char __autofree *advice = NULL;

	if (log_is_quiet() || !launch_list_orphans(&session->launch, &session->orphans))
		return;
	usleep(SETTLE_US);
	if (!launch_list_orphans(&session->launch, &session->orphans))
		return;
	advice = attach_advice(session->request, &session->orphans);
	log_info("%s has left %s running:%s", quoted(session->launch.name),
		 session->orphans.count == 1 ? "a descendant" : "descendants", advice);
}

static int finish_program(struct session *session, struct error *err)
{
	if (session->launch.ended &&
	    output_program_status(&session->output, session->launch.wait_status, err))
		return -1;
	return output_sync(&session->output, err) ?: launch_verdict(&session->launch, err);
}

/*
 * The session is not on the stack. While the first rules are learnt, each sample of the collector
 * or its child copies that stack, and large copies would fill the ring.
 */
int collect_run(const struct request *request, struct error *err)
{
	struct session __autofree *session = xcalloc(1, sizeof(*session));
	int result;

	session->request = request;
	session->output.file.fd = -1;
	session->itt = (struct itt_server){ .socket = -1, .memory = -1 };
	for (int i = 0; i < NR_WATCHED; i++)
		watch(session, i, -1);
	result = begin(session, err);
	if (!result)
		result = end(session, collect(session, err), err);
	source_close(session->source);
	itt_server_stop(&session->itt);
	if (result && session->launch.running)
		log_info("the collection has failed: %s", err->text);

	if (!session->watched[WATCH_CLIENT].revents)
		await_program(session);
	if (session->launch.ended)
		report_orphans(session);
	if (!result && session->launch.pid && !session->cancelled)
		result = finish_program(session, err);

	launch_close(&session->launch);
	attach_watch_close(&session->attached);
	free(session->orphans.items);
	output_close(&session->output);
	pipeline_free(&session->pipeline);
	itt_server_close(&session->itt);
	free(session->waiting.items);
	return result;
}
