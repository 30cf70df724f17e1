// SPDX-License-Identifier: GPL-2.0
#include "collect/pipeline.h"

#include <sys/param.h>

#include "base/log.h"
#include "machine/replay.h"
#include "runtime/scripts.h"

#define LAUNCH_NS	NSEC_PER_SEC
#define LAUNCH_DRAIN_NS	(20 * NSEC_PER_MSEC)

static void record_wanted(struct pipeline *pipeline, unsigned int cpu,
			  const struct sep_record *record)
{
	if (!pipeline->itt)
		recorder_add(pipeline->segment.recorder, cpu, record);
	else if (!itt_add(pipeline->itt, cpu, record))
		return;
	pipeline->samples += record->type == SEP_RECORD_SAMPLE &&
			     !(record->flags & SEP_SAMPLE_IDLE);
}

/*
 * perf starts a launched program's counters a moment before it reports the exec. A software event
 * in that moment is in the count, so its sample waits until the thread has its name.
 */
static void hold_if_counted(struct pipeline *pipeline, const struct sep_record *record)
{
	const struct sep_sample *sample = (const void *)record;

	if (record->type == SEP_RECORD_SAMPLE && pipeline->target.launcher &&
	    record->pid == pipeline->target.launcher &&
	    event_is_software(&pipeline->source->events.events[sample->event].spec))
		record_list_add(&pipeline->before_exec, record);
}

static void record_if_wanted(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct pipeline *pipeline = data;

	if (record->type != RECORD_CURRENT && !task_filter_accepts(&pipeline->target, record)) {
		hold_if_counted(pipeline, record);
		return;
	}
	record_wanted(pipeline, cpu, record);
	if (pipeline->target.launcher)
		return;
	for_each_record(held, &pipeline->before_exec) {
		held->time = record->time;
		record_wanted(pipeline, cpu, held);
	}
	pipeline->before_exec.count = 0;
}

/* Out of line, so that most samples do not pay for its stack frame. */
__attribute__((noinline))
static void take_any(struct pipeline *pipeline, unsigned int cpu, const struct sep_record *record)
{
	if (record->type == SEP_RECORD_SAMPLE && !pipeline->resync.active)
		record_if_wanted(pipeline, cpu, record);
	else if (record->type == SEP_RECORD_SAMPLE || !pipeline->source->has_false_exits)
		resync_take(&pipeline->resync, cpu, record);
	else
		setid_take(&pipeline->setid, cpu, record);
}

/* Most records are samples, for which no filter has anything to do. */
static void take(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct pipeline *pipeline = data;

	if (record->type != SEP_RECORD_SAMPLE || record->flags & SEP_SAMPLE_IDLE ||
	    pipeline->resync.active || pipeline->itt ||
	    !task_filter_surely_accepts(&pipeline->target, record)) {
		take_any(pipeline, cpu, record);
		return;
	}
	pipeline->samples++;
	recorder_add(pipeline->segment.recorder, cpu, record);
}

static void drain_until(void *data, uint64_t until)
{
	struct pipeline *pipeline = data;

	pipeline->source->ops->sync(pipeline->source, pipeline->must_check);
	pipeline->must_check = false;
	if (pipeline->itt)
		itt_begin_drain(pipeline->itt);
	ordered_drain(pipeline->source, until, take, pipeline);
	setid_expire(&pipeline->setid, until);
	if (pipeline->itt)
		itt_end_drain(pipeline->itt, until);
}

int pipeline_prepare(struct pipeline *pipeline, const struct request *request,
		     struct source *source, pid_t launcher, struct error *err)
{
	*pipeline = (struct pipeline){
		.request = request,
		.source = source,
		.segment = { .request = request, .source = source, .rules = &pipeline->rules,
			     .launched = launcher },
		.setid = { .sink = resync_take, .data = &pipeline->resync },
		.resync = { .source = source,
			    .segment = &pipeline->segment,
			    .sink = record_if_wanted,
			    .drain = drain_until,
			    .data = pipeline },
	};
	rule_table_init(&pipeline->rules, source->rules);
	if (!request->counting)
		pipeline->segment.scripts =
			scripts_new(runtime_table, source->scripts, source->script_reason);
	pipeline->target.cgroup = source->cgroup;
	for (size_t i = 0; source->all_tasks && i < source->targets.count; i++)
		task_filter_follow(&pipeline->target, source->targets.items[i]);
	if (source->targets.count && !source->needs_snapshots)
		pipeline->target.launcher = (uint32_t)launcher;
	return resync_prepare(&pipeline->resync, err);
}

static void pass_notices(struct pipeline *pipeline)
{
	const struct source *source = pipeline->source;

	while (pipeline->nr_notices < source->notices.count) {
		const struct source_notice *notice = &source->notices.items[pipeline->nr_notices++];

		recorder_notice(pipeline->segment.recorder, notice->code, notice->text);
		log_info("%s", notice->text);
	}
}

int pipeline_open(struct pipeline *pipeline, int fd, uint64_t start_time, struct error *err)
{
	pipeline->cpu_time_before = cpu_time_ns();
	if (segment_open(&pipeline->segment, fd, start_time, err))
		return -1;
	resync_open(&pipeline->resync);
	pass_notices(pipeline);
	return 0;
}

/* The recorder puts these notices in each file by itself. */
static void poll_scripts(struct pipeline *pipeline, bool check)
{
	struct scripts *scripts = pipeline->segment.scripts;
	const char *text;

	scripts_poll(scripts, check);
	if (check)
		scripts_find_unread(scripts, recorder_machine(pipeline->segment.recorder));
	for (; (text = scripts_notice(scripts, pipeline->nr_script_notices));
	     pipeline->nr_script_notices++)
		log_info("%s", text);
}

static uint64_t sync_and_drain(struct pipeline *pipeline, bool check)
{
	uint64_t until;

	pipeline->must_check = check;
	if (resync_drain(&pipeline->resync, check, &until, &pipeline->error))
		pipeline->failed = true;
	sleepers_record(&pipeline->sleepers, &pipeline->segment, until);
	rule_table_arm(&pipeline->rules, check);
	if (pipeline->segment.scripts)
		poll_scripts(pipeline, check);
	pass_notices(pipeline);
	pipeline->drain_time = monotonic_ns();
	return until;
}

void pipeline_drain(struct pipeline *pipeline)
{
	sync_and_drain(pipeline, false);
}

void pipeline_serve(struct pipeline *pipeline)
{
	sleepers_read(&pipeline->sleepers, &pipeline->segment, pipeline->target.launcher);
	sync_and_drain(pipeline, false);
}

/* A rank is read from a process while that lives, and not every source wakes us for each exec. */
static uint64_t launch_due(const struct pipeline *pipeline)
{
	const struct recorder *recorder = pipeline->segment.recorder;
	uint64_t time = recorder ? recorder_machine(recorder)->launcher_time : 0;

	return time && pipeline->drain_time < time + LAUNCH_NS ?
	       pipeline->drain_time + LAUNCH_DRAIN_NS : NEVER;
}

uint64_t pipeline_due(const struct pipeline *pipeline)
{
	const struct scripts *scripts = pipeline->segment.scripts;
	uint64_t due = MIN(resync_due(&pipeline->resync), launch_due(pipeline));

	due = MIN(due, sleepers_due(&pipeline->sleepers, &pipeline->segment));
	return MIN(due, scripts ? scripts_due(scripts) : NEVER);
}

void pipeline_marker(struct pipeline *pipeline, enum tb7_marker_kind kind, uint64_t time,
		     const char *text)
{
	if (kind != TB7_MARKER_MARK && pipeline->itt) {
		itt_set_paused(pipeline->itt, kind == TB7_MARKER_PAUSE, time);
		return;
	}
	if (kind != TB7_MARKER_MARK)
		pipeline->paused = kind == TB7_MARKER_PAUSE;
	recorder_marker(pipeline->segment.recorder, kind, time, text);
}

static void pass_totals(struct pipeline *pipeline)
{
	struct source *source = pipeline->source;
	struct recorder_totals totals;
	uint64_t ours = cpu_time_ns() - pipeline->cpu_time_before + pipeline->old_child_time +
			recorder_child_time(pipeline->segment.recorder);

	pipeline->lost_samples = 0;
	for (unsigned int stream = 0; stream < source->nr_streams; stream++) {
		if (!source->ops->totals(source, stream, &totals))
			continue;
		totals.row.collector_ns = ours;
		ours = 0;
		if (pipeline->itt)
			itt_trim_totals(pipeline->itt, stream, &totals.row);
		recorder_totals(pipeline->segment.recorder, stream, &totals);
		pipeline->lost_samples += totals.row.lost_samples;
	}
}

void pipeline_attach_itt(struct pipeline *pipeline, struct itt_shared *shared, bool has_gate)
{
	uint64_t time = sync_and_drain(pipeline, false);

	pipeline->itt = itt_new(shared, pipeline->segment.recorder, time, has_gate);
	pipeline->sleepers.is_annotated = true;
	pipeline->itt->tasks.paused = pipeline->paused;
	pipeline->itt->was_paused = has_gate && pipeline->paused;
	pass_totals(pipeline);
}

void pipeline_read_counts(struct pipeline *pipeline)
{
	uint64_t time = sync_and_drain(pipeline, true);

	pass_totals(pipeline);
	recorder_reading(pipeline->segment.recorder, time);
}

int pipeline_flush(struct pipeline *pipeline, struct error *err)
{
	uint64_t time = sync_and_drain(pipeline, true);

	pass_totals(pipeline);
	if (pipeline->failed) {
		*err = pipeline->error;
		return -1;
	}
	if (pipeline->itt)
		itt_flush(pipeline->itt);
	pipeline->segment.end = time;
	return recorder_flush(pipeline->segment.recorder, time, err);
}

int pipeline_rotate(struct pipeline *pipeline, struct segment *old, struct error *err)
{
	struct segment next = pipeline->segment;

	if (pipeline_flush(pipeline, err) || segment_open(&next, -1, pipeline->segment.end, err))
		return -1;
	*old = pipeline->segment;
	pipeline->old_child_time += recorder_child_time(old->recorder);
	pipeline->segment = next;
	recorder_inherit(next.recorder, old->recorder, next.start);
	array_for_each(notice, &pipeline->source->notices)
		recorder_notice(next.recorder, notice->code, notice->text);
	if (pipeline_is_paused(pipeline))
		recorder_marker(next.recorder, TB7_MARKER_PAUSE, next.start, "");
	if (pipeline->itt)
		itt_tasks_move(&pipeline->itt->tasks, next.recorder);
	pass_totals(pipeline);
	return recorder_flush(next.recorder, next.start, err);
}

struct merge_boundary pipeline_joint(const struct pipeline *pipeline, uint64_t from)
{
	return (struct merge_boundary){ machine_is_same_task,
					recorder_machine(pipeline->segment.recorder), from };
}

void pipeline_close(struct pipeline *pipeline, uint64_t time)
{
	sync_and_drain(pipeline, true);
	setid_expire(&pipeline->setid, UINT64_MAX);
	pass_totals(pipeline);
	if (pipeline->itt && pipeline->itt->detach_time)
		time = MAX(pipeline->itt->detach_time, pipeline->segment.start);
	pipeline->segment.end = time;
}

static int symbolize(void *context, struct tb7_writer *writer, struct error *err)
{
	struct segment *segment = context;
	struct symbolizer symbolizer = segment_symbolizer(segment);

	return symbolize_append(segment->fd, writer, &symbolizer, err);
}

int pipeline_finish(const struct pipeline *pipeline, struct segment *segment,
		    const char *cause, bool running, struct error *err)
{
	const struct request *request = pipeline->request;
	bool estimated = pipeline->target.members || pipeline->target.cgroup ||
			 pipeline->source->estimates_counts || (running && !request->counting) ||
			 (pipeline->itt && pipeline->itt->was_paused);
	struct recorder_end end = { segment->end, cause, estimated,
				    request->unnamed ? NULL : symbolize, segment,
				    pipeline->user_ns, pipeline->system_ns };

	if (pipeline->itt && segment == &pipeline->segment)
		itt_finish(pipeline->itt);
	return recorder_finish(segment->recorder, &end, err);
}

void pipeline_free(struct pipeline *pipeline)
{
	itt_free(pipeline->itt);
	segment_close(&pipeline->segment);
	scripts_free(pipeline->segment.scripts);
	free(pipeline->target.members);
	free(pipeline->before_exec.items);
	sleepers_free(&pipeline->sleepers);
	rule_table_free(&pipeline->rules);
	resync_free(&pipeline->resync);
	free(pipeline->setid.execs.items);
}
