// SPDX-License-Identifier: GPL-2.0
#include "collect/collection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/background.h"
#include "collect/choose.h"
#include "collect/control.h"
#include "collect/intake.h"
#include "collect/launch.h"
#include "collect/outfile.h"
#include "collect/say.h"
#include "output/report.h"

#define FLUSH_NS	(500 * NSEC_PER_MSEC)
#define NEVER		UINT64_MAX

enum { WATCH_SOURCE, WATCH_SIGNALS, WATCH_CONTROL, WATCH_TARGET, NR_WATCHED };

struct collection {
	const struct request *request;
	struct outfile file;
	struct launch launch;
	struct source *source;
	struct intake intake;
	struct pollfd watched[NR_WATCHED];

	bool sampling;
	uint64_t start_time;
	uint64_t resume_time;
	uint64_t end_time;
	const char *end_cause;	/* set to end it */
	bool cancelled;

	ARRAY(int) waiting;	/* clients that want to know when it is over */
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

static int catch_signals(struct collection *col, struct error *err)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* nohup asks for this one to be ignored. */
	if (sigaction(SIGHUP, NULL, &hangup) || hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	watch(col, WATCH_SIGNALS, signalfd(-1, &signals, SFD_CLOEXEC));
	if (col->watched[WATCH_SIGNALS].fd < 0)
		return error_set(err, STATUS_FAILED, "cannot watch for signals: %s. Raise 'ulimit -n'.",
				 strerror(errno));
	return 0;
}

/* Blocks for the next signal. True if it asks us to end. */
static bool take_signal(struct collection *col)
{
	struct signalfd_siginfo info;

	return read(col->watched[WATCH_SIGNALS].fd, &info, sizeof(info)) > 0 &&
	       info.ssi_signo != SIGCHLD;
}

static int watch_attached(struct collection *col, struct error *err)
{
	pid_t pid = col->request->attach_pid;

	if (!pid)
		return 0;
	watch(col, WATCH_TARGET, (int)syscall(SYS_pidfd_open, pid, 0));
	if (col->watched[WATCH_TARGET].fd < 0)
		return error_set(err, STATUS_FAILED, "cannot follow pid %d: %s. Check that it still runs.",
				 pid, strerror(errno));
	return 0;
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
	recorder_moment(col->intake.recorder, sampling ? RECORDER_RESUME : RECORDER_PAUSE,
			monotonic_ns(), "");
	if (sampling)
		col->source->ops->set_sampling(col->source, true);
}

static void announce(const struct collection *col)
{
	const struct source *source = col->source;
	char events[SEP_LABEL_LEN];

	events_label(&source->events, events, sizeof(events));
	if (source->reason)
		say("sampling %s with the %s engine, because %s", events, source->engine,
		    source->reason);
	else if (source->driver_engine == SEP_ENGINE_DIRECT)
		say("sampling %s with the direct engine. Until it ends, other programs cannot open hardware perf events%s.",
		    events, source->paused_watchdog ? " and the NMI watchdog is paused" : "");
	else
		say("sampling %s with the %s engine.", events, source->engine);
}

static void listen_for_control(struct collection *col)
{
	char events[SEP_LABEL_LEN];

	events_label(&col->source->events, events, sizeof(events));
	watch(col, WATCH_CONTROL, control_listen(col->file.fd, col->source->driver_engine, events));
	if (col->watched[WATCH_CONTROL].fd < 0)
		say("'sep -stop' cannot reach this collection (%s). End it with 'kill %d'.",
		    strerror(errno), getpid());
}

static int begin(struct collection *col, struct error *err)
{
	const struct request *request = col->request;
	pid_t target;

	if (outfile_prepare(&col->file, request->out, err) ||
	    (request->background && background_fork(err)) ||
	    launch_prepare(&col->launch, request, err) || watch_attached(col, err))
		return -1;
	/* A closed pipe or a limit on file size must be an error, and not the end of us. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	target = request->system_wide ? 0 : col->launch.pid ?: request->attach_pid;
	col->source = choose_source(request, target, err);
	if (!col->source || catch_signals(col, err) ||
	    intake_prepare(&col->intake, col->source, target, col->launch.pid, err))
		return -1;
	watch(col, WATCH_SOURCE, col->source->fd);
	announce(col);

	col->start_time = monotonic_ns();
	col->resume_time = request->delay_ns ? col->start_time + request->delay_ns : NEVER;
	col->end_time = request->duration_ns ?
			col->start_time + request->delay_ns + request->duration_ns : NEVER;
	col->sampling = !request->start_paused && !request->delay_ns;
	col->source->ops->set_sampling(col->source, col->sampling);

	/* The file comes last, so that a program that cannot start leaves an older one alone. */
	if (launch_go(&col->launch, err) || outfile_create(&col->file, err))
		return -1;
	if (intake_open(&col->intake, col->file.fd, request, target, col->start_time, err)) {
		outfile_discard(&col->file);
		return -1;
	}
	if (!col->sampling)
		recorder_moment(col->intake.recorder, RECORDER_PAUSE, col->start_time, "");
	listen_for_control(col);
	if (request->background) {
		say("collecting into %s in the background, as pid %d. 'sep -stop' ends it.",
		    quoted(col->file.path), getpid());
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
		recorder_moment(col->intake.recorder, RECORDER_MARK, monotonic_ns(), request->text);
		break;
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
	if (col->launch.pid && isatty(STDOUT_FILENO))
		return;
	say_progress("%.1f s, %" PRIu64 " samples, %" PRIu64 " lost%s. Ctrl-C ends the collection.",
		     (double)(now - col->start_time) / NSEC_PER_SEC, col->intake.samples,
		     col->intake.lost_samples, col->sampling ? "" : ", paused");
}

static void wait_for_work(struct collection *col, uint64_t until)
{
	uint64_t now = monotonic_ns(), left = until > now ? until - now : 0;
	struct timespec timeout = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	struct control_request request;

	if (ppoll(col->watched, NR_WATCHED, &timeout, NULL) <= 0)
		return;
	if (col->watched[WATCH_SOURCE].revents)
		intake_drain(&col->intake);
	if (col->watched[WATCH_CONTROL].revents &&
	    control_accept(col->watched[WATCH_CONTROL].fd, &request))
		obey(col, &request);
	if (col->watched[WATCH_SIGNALS].revents && take_signal(col))
		col->end_cause = "signal";
	else if (col->watched[WATCH_TARGET].revents || launch_has_ended(&col->launch))
		col->end_cause = "target";
}

static int collect(struct collection *col, struct error *err)
{
	uint64_t flush_time = col->start_time + FLUSH_NS;

	while (!col->end_cause) {
		uint64_t now;

		wait_for_work(col, MIN(flush_time, MIN(col->resume_time, col->end_time)));
		now = monotonic_ns();
		if (col->source->revoked_at) {
			col->end_cause = "released";
		} else if (col->source->target_gone) {
			col->end_cause = "target";
		} else if (now >= col->end_time) {
			col->end_cause = "duration";
		} else if (now >= col->resume_time) {
			set_sampling(col, true);
		} else if (now >= flush_time) {
			flush_time = now + FLUSH_NS;
			if (intake_flush(&col->intake, err)) {
				col->end_cause = "error";
				return -1;
			}
			show_progress(col, now);
		}
	}
	return 0;
}

/* What the collection's own terminal and whoever stopped it are told. To be freed. */
static char *closing_words(struct collection *col, struct error *err)
{
	char *text = NULL;
	size_t size;
	FILE *out;

	if (col->cancelled)
		return xasprintf("sep: cancelled the collection, and removed %s.\n",
				 quoted(col->file.path));
	if (say_is_quiet() && !col->waiting.count)
		return xstrdup("");
	out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(0);
	if (report_closing(col->file.fd, col->file.path, out, err))
		fprintf(out, "sep: %s\n", err->text);
	fclose(out);
	return text;
}

/* Frees the PMU first: finishing the file can take a while. */
static int end(struct collection *col, int result, struct error *err)
{
	struct source *source = col->source;
	struct control_request late;
	struct error later;
	uint64_t time;
	char *words;

	source->ops->set_sampling(source, false);
	time = source->revoked_at ?: monotonic_ns();
	source->ops->release(source);
	say_clear_progress();

	if (col->cancelled)
		outfile_discard(&col->file);
	else if (intake_finish(&col->intake, time, col->end_cause, result ? &later : err))
		result = -1;
	while (control_accept(col->watched[WATCH_CONTROL].fd, &late)) {
		if (late.verb == CONTROL_STOP)
			*array_push(&col->waiting) = late.client;
		else
			control_answer(late.client, STATUS_FAILED, "the collection has just ended.");
	}
	unwatch(col, WATCH_CONTROL);
	source_close(source);
	col->source = NULL;
	outfile_unlock(&col->file);

	words = result ? xstrdup(err->text) : closing_words(col, &later);
	if (!result && !say_is_quiet())
		fputs(words, stderr);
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

static int judge_program(struct collection *col, struct error *err)
{
	return recorder_program_status(col->intake.recorder, col->launch.wait_status, err) ?:
	       launch_verdict(&col->launch, err);
}

int collection_run(const struct request *request, struct error *err)
{
	struct collection col = { .request = request, .file.fd = -1 };
	int result;

	for (int i = 0; i < NR_WATCHED; i++)
		watch(&col, i, -1);
	result = begin(&col, err);
	if (!result)
		result = end(&col, collect(&col, err), err);
	source_close(col.source);
	if (result && col.launch.running)
		say("the collection has failed: %s", err->text);

	await_program(&col);
	if (!result && col.launch.ended && !col.cancelled)
		result = judge_program(&col, err);

	launch_close(&col.launch);
	intake_free(&col.intake);
	outfile_close(&col.file);
	free(col.waiting.items);
	return result;
}
