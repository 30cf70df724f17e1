// SPDX-License-Identifier: GPL-2.0
#include "collect/itt/itt.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/varargs.h"
#include "machine/threads.h"

static struct recorder *recorder_of(const struct itt *itt)
{
	return itt->tasks.rows.recorder;
}

struct itt *itt_new(struct itt_shared *shared, struct recorder *recorder, uint64_t time,
		    bool has_gate)
{
	struct itt *itt = xcalloc(1, sizeof(*itt));

	itt->calls.shared = shared;
	itt->has_gate = has_gate;
	itt->flushes[0].time = time;
	itt->flushes[1].time = time;
	itt_tasks_init(&itt->tasks, shared, recorder, time);
	if (has_gate)
		recorder_watch_pauses(recorder);
	return itt;
}

void itt_free(struct itt *itt)
{
	if (!itt)
		return;
	itt_tasks_free(&itt->tasks);
	free(itt->totals.items);
	free(itt);
}

void itt_set_paused(struct itt *itt, bool paused, uint64_t time)
{
	itt_tasks_advance(&itt->tasks, time);
	if (paused == itt->tasks.paused || itt->detach_time)
		return;
	itt->tasks.paused = paused;
	itt->was_paused |= itt->has_gate;
	recorder_marker(recorder_of(itt), paused ? TB7_MARKER_PAUSE : TB7_MARKER_RESUME,
			itt->tasks.time, "");
}

static void name_thread(struct itt *itt, const struct itt_call *call)
{
	char __autofree *name = itt_rows_text(&itt->tasks.rows, call->name);

	recorder_name_thread(recorder_of(itt), call->pid, call->tid, name);
}

static void take_call(struct itt *itt, const struct itt_call *call)
{
	if (call->op == ITT_THREAD_NAME) {
		name_thread(itt, call);
	} else if (itt->has_gate && call->op >= ITT_PAUSE && call->op <= ITT_DETACH) {
		itt_set_paused(itt, call->op != ITT_RESUME, call->time);
		if (call->op == ITT_DETACH)
			itt->detach_time = itt->tasks.time;
	} else if (!itt_tasks_call(&itt->tasks, call)) {
		itt->calls.damaged = true;
	}
}

static void advance(struct itt *itt, uint64_t time)
{
	struct itt_call call;

	while (!itt->detach_time && itt_calls_next(&itt->calls, time, &call)) {
		itt_tasks_advance(&itt->tasks, call.time);
		take_call(itt, &call);
	}
	if (!itt->detach_time)
		itt_tasks_advance(&itt->tasks, time);
}

void itt_begin_drain(struct itt *itt)
{
	const struct itt_shared *shared = itt->calls.shared;

	itt_calls_sync(&itt->calls);
	itt->foreign = __atomic_load_n(&shared->foreign, __ATOMIC_RELAXED);
	itt->abandoned = __atomic_load_n(&shared->abandoned, __ATOMIC_RELAXED);
	itt->waited_ns = __atomic_load_n(&shared->waited_ns, __ATOMIC_RELAXED);
}

void itt_end_drain(struct itt *itt, uint64_t until)
{
	advance(itt, until);
	__atomic_store_n(&itt->calls.shared->wake, 1, __ATOMIC_RELAXED);
}

/* The part of the time since @then that was not paused. */
static double collected_share(const struct itt *itt, const struct itt_reading *then)
{
	uint64_t passed = itt->tasks.time - then->time;

	if (!passed)
		return !itt->tasks.paused;
	return (double)(itt->tasks.collected - then->collected) / (double)passed;
}

/* Such a period passed at some time since the flush before last, and is kept in proportion. */
static bool keeps_unsampled(struct itt *itt)
{
	itt->unsampled += collected_share(itt, &itt->flushes[0]);
	if (itt->unsampled < 0.5)
		return false;
	itt->unsampled--;
	return true;
}

static bool add_sample(struct itt *itt, unsigned int cpu, const struct sep_record *record)
{
	struct recorder *recorder = recorder_of(itt);

	if (record->flags & SAMPLE_UNSAMPLED) {
		if (!keeps_unsampled(itt))
			return false;
		recorder_add(recorder, cpu, record);
		return true;
	}
	if (itt->tasks.paused) {
		recorder_add_paused(recorder, cpu, record);
		return false;
	}
	recorder_add_in_task(recorder, cpu, record,
			     itt_tasks_row(&itt->tasks, record->pid, record->tid));
	return true;
}

static void add_exit(struct itt *itt, unsigned int cpu, const struct sep_record *record)
{
	itt_tasks_end_thread(&itt->tasks, record->pid, record->tid);
	recorder_add(recorder_of(itt), cpu, record);
	if (!machine_process(recorder_machine(recorder_of(itt)), record->pid))
		itt_tasks_end_process(&itt->tasks, record->pid);
}

bool itt_add(struct itt *itt, unsigned int cpu, const struct sep_record *record)
{
	/* A mapping from a snapshot is not in order of time. */
	if (record->type != SEP_RECORD_MAP)
		advance(itt, record->time);
	switch (record->type) {
	case SEP_RECORD_SAMPLE:
		return add_sample(itt, cpu, record);
	case SEP_RECORD_EXIT:
		add_exit(itt, cpu, record);
		return true;
	case SEP_RECORD_EXEC:
		itt_tasks_end_process(&itt->tasks, record->pid);
		break;
	default:
		break;
	}
	recorder_add(recorder_of(itt), cpu, record);
	return true;
}

static void trim(uint64_t *total, struct itt_total *state, double paused_share)
{
	if (*total > state->last)
		state->paused += (uint64_t)((double)(*total - state->last) * paused_share);
	state->last = *total;
	*total -= MIN(state->paused, *total);
}

void itt_trim_totals(struct itt *itt, unsigned int stream, struct tb7_totals *totals)
{
	bool is_first = itt->totals.count <= stream;
	double paused_share = is_first ? 0 : 1 - collected_share(itt, &itt->flushes[1]);
	struct itt_totals *state;

	if (!itt->has_gate)
		return;
	while (itt->totals.count <= stream)
		*array_push(&itt->totals) = (struct itt_totals){};
	state = &itt->totals.items[stream];
	trim(&totals->lost_samples, &state->lost_samples, paused_share);
	trim(&totals->throttled_ns, &state->throttled_ns, paused_share);
	trim(&totals->throttles, &state->throttles, paused_share);
	trim(&totals->handler_ns, &state->handler_ns, paused_share);
	trim(&totals->collector_ns, &state->collector_ns, paused_share);
}

void itt_flush(struct itt *itt)
{
	itt_tasks_flush(&itt->tasks);
	itt->flushes[0] = itt->flushes[1];
	itt->flushes[1] = (struct itt_reading){ itt->tasks.time, itt->tasks.collected };
}

__attribute__((format(printf, 3, 4)))
static void notice(struct itt *itt, const char *code, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	recorder_notice(recorder_of(itt), code, text);
	log_info("%s", text);
}

static void notice_limits(struct itt *itt)
{
	const struct itt_tasks *tasks = &itt->tasks;

	if (tasks->refused)
		notice(itt, "itt_limit",
		       "ITT tasks left out: %" PRIu64 ". They were nested over %u deep, or over %u were open at once. Check that each one is ended.",
		       tasks->refused, ITT_MOST_NESTED, ITT_MOST_OPEN);
	if (tasks->crowded)
		notice(itt, "itt_limit",
		       "ITT tasks that were timed but got no samples: %" PRIu64 ". Overlapped tasks or frames of over %u names were open at once. Give them fewer names.",
		       tasks->crowded, ITT_MOST_BESIDE);
	if (tasks->rows.out_of_names)
		notice(itt, "itt_limit",
		       "the program has over %u ITT names, or over %u MiB of them, so the rest are shown as [other]. Keep serial numbers out of names.",
		       ITT_MOST_NAMES, ITT_NAME_BYTES >> 20);
}

void itt_finish(struct itt *itt)
{
	if (itt->has_finished)
		return;
	itt->has_finished = true;
	itt_tasks_end_all(&itt->tasks);
	itt_tasks_flush(&itt->tasks);
	notice_limits(itt);
	if (itt->tasks.unmatched)
		notice(itt, "itt_unmatched",
		       "ITT calls that ended a task or frame which was not open: %" PRIu64 ". They were ignored. End each in the domain, and a nested task in the thread, that began it.",
		       itt->tasks.unmatched);
	if (itt->waited_ns)
		notice(itt, "itt_waited",
		       "the program made ITT calls faster than sep could read them, so its threads waited for %.3f s in all. None was lost, but that time is in their tasks. Annotate larger pieces of work.",
		       (double)itt->waited_ns / NSEC_PER_SEC);
	if (itt->foreign)
		notice(itt, "itt_lost",
		       "the ITT tasks and thread names of processes in another pid namespace are left out. Run sep inside that namespace.");
	if (itt->abandoned)
		notice(itt, "itt_lost",
		       "processes that could no longer reach sep, so that their later ITT calls are missing: %u. They may have changed their network namespace, or run out of descriptors.",
		       itt->abandoned);
	if (itt->calls.damaged)
		notice(itt, "itt_lost",
		       "the program wrote over the memory that holds its ITT calls, so some are missing or wrong.");
}
