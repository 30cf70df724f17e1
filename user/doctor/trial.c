// SPDX-License-Identifier: GPL-2.0
#include "doctor/trial.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "profile/histogram.h"
#include "uapi/sepdrv.h"

/* In CPU time, so that a busy machine gives as many samples as an idle one. */
#define SPIN_NS		(100 * NSEC_PER_MSEC)
#define SPIN_ROUNDS	1000000
#define TIMEOUT_S	60
#define MAX_LOG		(256U << 10)
#define FILE_NAME	"trial"

struct spinner {
	pid_t pid;
	int go;		/* a byte starts it, and closing this without one ends it */
};

__attribute__((noinline)) void sep_trial_spin(void)
{
	for (int i = 0; i < SPIN_ROUNDS; i++)
		__asm__ volatile("");
}

static _Noreturn void spin(int go)
{
	uint64_t end;
	char byte;

	if (TEMP_FAILURE_RETRY(read(go, &byte, 1)) == 1)
		for (end = cpu_time_ns() + SPIN_NS; cpu_time_ns() < end;)
			sep_trial_spin();
	_exit(0);
}

static int start_spinner(struct spinner *spinner, struct error *err)
{
	int ends[2] = { -1, -1 };
	pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();

	close_fd(&ends[!pid]);
	if (!pid)
		spin(ends[0]);
	*spinner = (struct spinner){ pid, ends[1] };
	if (pid > 0)
		return 0;
	close_fd(&spinner->go);
	return error_set(err, STATUS_FAILED,
			 "cannot start a process to sample: %s. Check 'ulimit -n' and 'ulimit -u'.",
			 strerror(errno));
}

static int start_collector(struct worker *worker, const struct trial_setup *setup, pid_t target,
			   struct error *err)
{
	const struct remote_sink sink = { .name = FILE_NAME, .unlisted = true };
	char __autofree *pid = xasprintf("%d", target);
	const char *words[10] = { "sep", "-start", "-verbose", "-target-pid", pid };
	const char **word = words + countargv((char **)words);

	if (setup->stacks)
		*word++ = "-g";
	if (setup->driverless)
		*word++ = "-engine=driverless";
	if (setup->clock_only)
		*word++ = "-ec=cpu-clock";
	return worker_start(worker, setup->run, (char **)words, sink, err);
}

/* False at the end of the stream. */
static bool read_log(int stream, char **log)
{
	char chunk[4096];
	ssize_t got = read(stream, chunk, sizeof(chunk));

	if (got > 0 && strlen(*log ?: "") < MAX_LOG)
		text_append(log, "", "%.*s", (int)got, chunk);
	return got > 0;
}

/* Plays the part of "sep -serve". False once the collector has ended. */
static bool take_state(const struct worker *worker, const struct spinner *spinner,
		       struct error *verdict)
{
	char packet[sizeof(verdict->text)] = "";

	if (recv(worker->socket, packet, sizeof(packet) - 1, 0) <= 0)
		return false;
	if (packet[0] != WORKER_VERDICT) {
		/* Only the first state needs no answer. */
		send(packet[0] == REMOTE_FILE_BEGUN ? spinner->go : worker->socket, "", 1,
		     MSG_NOSIGNAL);
		return true;
	}
	error_set(verdict, (enum status)packet[1], "%s", packet + 2);
	/* The command line is ours, so it is not the user who has made a mistake. */
	if (verdict->status == STATUS_USAGE)
		verdict->status = STATUS_FAILED;
	return false;
}

/* False if it is not over in time. */
static bool follow(struct trial *trial, const struct worker *worker, const struct spinner *spinner)
{
	struct pollfd watched[] = {
		{ worker->socket, POLLIN, 0 }, { worker->streams[1], POLLIN, 0 }
	};
	uint64_t deadline = monotonic_ns() + TIMEOUT_S * NSEC_PER_SEC;

	while (monotonic_ns() < deadline) {
		if (poll(watched, ARRAY_SIZE(watched), 1000) <= 0)
			continue;
		/* The log comes first, so that all of it has been read by the end. */
		if (watched[1].revents && !read_log(watched[1].fd, &trial->log))
			watched[1].fd = -1;
		else if (!watched[1].revents && !take_state(worker, spinner, &trial->verdict))
			return true;
	}
	return false;
}

static void collect(struct trial *trial, const struct worker *worker, const struct spinner *spinner)
{
	struct error *verdict = &trial->verdict;
	int status = 0;

	error_set(verdict, STATUS_FAILED, "the collector ended without a word.");
	if (!follow(trial, worker, spinner)) {
		error_set(verdict, STATUS_FAILED, "the collection had not ended after %d seconds.",
			  TIMEOUT_S);
		/* One that hangs in the kernel cannot be waited for. */
		kill(-worker->pid, SIGKILL);
	} else if (waitpid(worker->pid, &status, 0) > 0 && WIFSIGNALED(status)) {
		error_set(verdict, WTERMSIG(status) == SIGSYS ? STATUS_DENIED : STATUS_FAILED,
			  "the collector was killed by signal %d (%s).", WTERMSIG(status),
			  strsignal(WTERMSIG(status)));
	}
}

/* The closing table, which is made of samples, is left out. */
static void keep_messages(struct trial *trial)
{
	char __autofree *all = trial->log;

	trial->log = NULL;
	for (char *rest = all; rest;) {
		const char *line = strsep(&rest, "\n");

		if (strncmp(line, "sep: ", strlen("sep: ")) != 0)
			continue;
		log_debug("trial: %s", line + strlen("sep: "));
		text_append(&trial->log, "", "%s\n", line);
	}
}

static char *copy_of(const char *text)
{
	return text && *text ? text_escape(text) : NULL;
}

static void describe(struct trial *trial, const struct profile *profile)
{
	trial->engine = copy_of(profile->run.engine);
	trial->engine_reason = copy_of(profile->run.engine_reason);
	trial->stack_method = copy_of(profile->run.stack_method);
	trial->copy_reason = copy_of(profile->run.copy_reason);
	trial->event = copy_of(profile_event_name(profile));
	array_for_each(event, &profile->events)
		trial->has_hardware_event |= event->kind == SEP_EVENT_GENERIC ||
					     event->kind == SEP_EVENT_RAW;
	array_for_each(notice, &profile->notices)
		*array_push(&trial->notices) = (struct trial_notice){ text_escape(notice->code),
								      text_escape(notice->text) };
}

static bool is_kernel_function(const struct profile *profile, uint32_t function)
{
	for (uint32_t i = 0; i < profile->locations.count; i++)
		if (profile->locations.items[i].function == function)
			return location_in_kernel(profile, i);
	return false;
}

/* A slow machine can spend most of the time in its kernel, so only user code is judged. */
static void judge(struct trial *trial, struct profile *profile, const struct histogram *histogram)
{
	const char *hottest = NULL;

	trial->samples = histogram->whole;
	trial->lost = histogram->totals.lost_samples;
	trial->with_callers = histogram->with_callers;
	array_for_each(row, &histogram->rows) {
		if (is_kernel_function(profile, row->key))
			continue;
		hottest = profile_function_name(profile, row->key);
		if (!strcmp(hottest, TRIAL_FUNCTION))
			trial->named = row->samples[profile->main_event];
		break;
	}
	if (!hottest)
		error_set(&trial->verdict, STATUS_FAILED,
			  "the %s engine gave no samples of a program that was busy.",
			  trial->engine);
	else if (!trial->named)
		error_set(&trial->verdict, STATUS_FAILED,
			  "the %s engine gave samples, but in %s and not in " TRIAL_FUNCTION ".",
			  trial->engine, quoted(hottest));
}

static void read_result(struct trial *trial, int file)
{
	struct profile *profile = profile_open(file, FILE_NAME, &trial->verdict);
	struct histogram *histogram;

	if (!profile)
		return;
	describe(trial, profile);
	histogram = histogram_new(profile, HISTOGRAM_FUNCTION, &trial->verdict);
	if (histogram) {
		judge(trial, profile, histogram);
		histogram_free(histogram);
	}
	profile_free(profile);
}

void trial_run(struct trial *trial, const struct trial_setup *setup)
{
	struct spinner spinner;
	struct worker worker;

	*trial = (struct trial){};
	if (start_spinner(&spinner, &trial->verdict))
		return;
	if (!start_collector(&worker, setup, spinner.pid, &trial->verdict)) {
		collect(trial, &worker, &spinner);
		keep_messages(trial);
		close(worker.socket);
		close(worker.streams[0]);
		close(worker.streams[1]);
		if (!trial->verdict.status)
			read_result(trial, worker.file);
		close(worker.file);
	}
	close(spinner.go);
	kill(spinner.pid, SIGKILL);
	waitpid(spinner.pid, NULL, 0);
}

const char *trial_notice(const struct trial *trial, const char *code)
{
	array_for_each(notice, &trial->notices)
		if (!strcmp(notice->code, code))
			return notice->text;
	return NULL;
}

void trial_free(struct trial *trial)
{
	array_for_each(notice, &trial->notices) {
		free(notice->code);
		free(notice->text);
	}
	free(trial->notices.items);
	free(trial->log);
	free(trial->engine);
	free(trial->engine_reason);
	free(trial->event);
	free(trial->stack_method);
	free(trial->copy_reason);
}
