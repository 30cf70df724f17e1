// SPDX-License-Identifier: GPL-2.0
#include "source/perf/stream.h"

#include <limits.h>
#include <sys/param.h>

#include "source/perf/software.h"
#include "sys/cgroupfs.h"

#define LARGEST_TASK_RECORD	(PATH_MAX + 256)
#define LEAST_DROPPED		4	/* on a CPU; fewer may be errors of inference */

static bool scan_tasks(struct perf_cpu *pcpu, uint64_t until)
{
	const struct perf_buffer *buffer = &pcpu->buffers[BUFFER_TASKS];
	uint64_t head = perf_buffer_head(buffer), start = MAX(pcpu->scanned, buffer->position);

	pcpu->scanned = start;
	while (pcpu->scanned < head && perf_buffer_time(buffer, pcpu->scanned) <= until) {
		const struct perf_event_header *record = perf_buffer_record(buffer, pcpu->scanned,
									    pcpu->scratch);

		if (perf_record_convert(record, pcpu->space))
			perf_tasks_queue(pcpu->tasks, &pcpu->space->head);
		pcpu->scanned += record->size;
	}
	return pcpu->scanned != start;
}

/* Up to the same time on every CPU, so that no record is seen without those that led to it. */
bool perf_stream_scan_tasks(struct perf_cpus *cpus)
{
	uint64_t now = monotonic_ns();
	struct perf_tasks *tasks = NULL;

	for_each_perf_cpu(pcpu, cpus)
		if (scan_tasks(pcpu, now))
			tasks = pcpu->tasks;
	if (tasks)
		perf_tasks_apply(tasks);
	return tasks;
}

void perf_stream_skip_tasks(struct perf_cpus *cpus)
{
	for_each_perf_cpu(pcpu, cpus) {
		struct perf_buffer *buffer = &pcpu->buffers[BUFFER_TASKS];

		perf_buffer_advance(buffer, pcpu->scanned - buffer->position);
	}
}

static bool is_full(const struct perf_buffer *buffer, uint64_t tail, uint64_t head)
{
	return head - tail + LARGEST_TASK_RECORD > buffer->size;
}

bool perf_stream_has_room(const struct perf_cpus *cpus)
{
	for_each_perf_cpu(pcpu, cpus) {
		const struct perf_buffer *buffer = &pcpu->buffers[BUFFER_TASKS];

		if (is_full(buffer, buffer->position, perf_buffer_head(buffer)))
			return false;
	}
	return true;
}

void perf_stream_unsampled(const struct perf_cpu *pcpu, int64_t unsampled[EVENTS_MAX])
{
	const struct perf_buffer *buffer = &pcpu->buffers[BUFFER_SAMPLES];
	uint64_t head = perf_buffer_head(buffer);

	memcpy(unsampled, pcpu->unsampled, sizeof(pcpu->unsampled));
	for (uint64_t at = buffer->position; at < head;) {
		struct perf_peek record = perf_buffer_peek(buffer, at);
		const struct perf_counter *counter = record.header.type == PERF_RECORD_SAMPLE ?
						     perf_cpu_counter(pcpu, record.id) : NULL;

		if (counter && counter->event >= 0)
			unsampled[counter->event] -= (int64_t)pcpu->plan->periods[counter->event];
		at += record.header.size;
	}
}

void perf_stream_inject(struct perf_cpu *pcpu, const struct sep_record *record)
{
	if (pcpu->nr_delivered == pcpu->injected.count) {
		pcpu->nr_delivered = 0;
		pcpu->injected.count = 0;
	}
	record_list_add(&pcpu->injected, record);
}

/* Before Linux 6.0 this is all we get, and it does not say which event's records were lost. */
static void count_lost(struct perf_cpu *pcpu, enum perf_buffer_kind kind, uint64_t lost)
{
	if (kind == BUFFER_TASKS)
		pcpu->totals.row.lost_tasks += lost;
	else if (kind == BUFFER_MIXED && pcpu->plan->waking.id)
		pcpu->lost_wakes += lost;
	else
		perf_cpu_lose(pcpu, kind, 0, lost);
}

static void count_record(struct perf_cpu *pcpu, enum perf_buffer_kind kind,
			 const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_LOST && !pcpu->plan->rights.counts_lost) {
		count_lost(pcpu, kind, ((const uint64_t *)record)[2]);
	} else if (record->type == PERF_RECORD_THROTTLE) {
		pcpu->totals.row.throttles++;
		pcpu->throttled_at = perf_record_time(record);
	} else if (record->type == PERF_RECORD_UNTHROTTLE && pcpu->throttled_at) {
		pcpu->totals.row.throttled_ns += perf_record_time(record) - pcpu->throttled_at;
		pcpu->throttled_at = 0;
	}
}

/*
 * perf's period can be a little shorter than the event's: see attrs.c. The extra samples are
 * dropped at random intervals, or those dropped would all come from one part of a timer tick.
 */
static bool is_surplus(struct perf_cpu *pcpu, int event)
{
	uint64_t period = pcpu->plan->events->events[event].spec.period;
	uint64_t shorter = period - pcpu->plan->periods[event];

	if (!shorter)
		return false;
	pcpu->random = pcpu->random * 6364136223846793005ULL + 1442695040888963407ULL;
	pcpu->surplus[event] += (pcpu->random >> 20) % (2 * shorter + 1);
	if (pcpu->surplus[event] < period)
		return false;
	pcpu->surplus[event] -= period;
	return true;
}

/* Counts the sample, and says whether to keep it. */
static bool take_sample(struct perf_cpu *pcpu, enum perf_buffer_kind kind, int event, bool wanted)
{
	uint64_t period = event < 0 ? 0 : pcpu->plan->periods[event];

	if (!period)
		return true;
	if (kind == BUFFER_SAMPLES) {
		pcpu->unsampled[event] -= (int64_t)period;
	} else {
		pcpu->cpu_wide_seen++;
		pcpu->cpu_wide_kept += wanted;
		if (wanted && event_is_hardware(&pcpu->plan->events->events[event].spec))
			pcpu->totals.counts[event] += period;
	}
	return wanted && !is_surplus(pcpu, event);
}

static const struct sep_record *convert_wake(struct perf_cpu *pcpu,
					     const struct perf_sample *sample)
{
	const struct sep_record *head = &pcpu->space->head;

	if (!perf_waking_convert(&pcpu->plan->waking, sample, &pcpu->space->task))
		return NULL;
	return !pcpu->plan->of_threads || perf_tasks_follow(pcpu->tasks, head->tid, head->time) ?
	       head : NULL;
}

static bool has_walk(const struct perf_cpu *pcpu, enum perf_buffer_kind kind,
		     const struct perf_sample *sample)
{
	return pcpu->nr_walks[kind] && pcpu->walk_tid == sample->tid;
}

static const struct sep_record *convert_sample(struct perf_cpu *pcpu, enum perf_buffer_kind kind,
					       int event, const struct perf_sample *sample)
{
	const struct perf_plan *plan = pcpu->plan;
	union record_space *space = event == plan->wait_event ? pcpu->off_cpu : pcpu->space;

	if (event == COUNTER_WAKES)
		return convert_wake(pcpu, sample);
	if (!sample->pid && plan->in_container) {
		pcpu->totals.row.foreign_samples += event != plan->wait_event;
		return NULL;
	}
	if (plan->copied_apart[event])
		perf_software_convert(pcpu, event, sample);
	else
		perf_sample_convert(sample, &plan->layouts[event],
				    has_walk(pcpu, kind, sample) ? &pcpu->walk->walk : NULL, space);
	space->sample.event = (uint16_t)event;
	return space == pcpu->off_cpu ? NULL : &space->head;
}

/* The sample has the stack, and the switch that follows it the rest. Either can come alone. */
static const struct sep_record *convert_switch(struct perf_cpu *pcpu,
					       const struct perf_event_header *record)
{
	struct sep_record head = perf_record_switch(record);
	struct sep_sample *sample = &pcpu->off_cpu->sample;

	if (head.type == SEP_RECORD_RUN) {
		sample->head.tid = 0;
		pcpu->space->head = head;
		return head.tid ? &pcpu->space->head : NULL;
	}
	if (sample->head.tid != head.tid)
		*sample = (struct sep_sample){
			.head = { head.type, 0, sizeof(*sample), 0, head.pid, head.tid },
			.event = (uint16_t)pcpu->plan->wait_event,
		};
	sample->head.flags |= head.flags;
	sample->head.time = head.time;
	return head.tid ? &sample->head : NULL;
}

static const struct sep_record *convert_other(struct perf_cpu *pcpu, enum perf_buffer_kind kind,
					      const struct perf_event_header *record)
{
	const struct sep_record *head = &pcpu->space->head;

	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return convert_switch(pcpu, record);
	if (!perf_record_convert(record, pcpu->space)) {
		count_record(pcpu, kind, record);
		return NULL;
	}
	if (head->type == SEP_RECORD_FORK)
		perf_software_see_fork(pcpu, &pcpu->space->task);
	/* If samples lack the cgroup, it is read here: most moves come just before an exec. */
	if (head->type == SEP_RECORD_EXEC && head->pid &&
	    (!pcpu->plan->has_cgroups || pcpu->plan->doubtful_cgroup))
		pcpu->space->task.cgroup = cgroup_of_process((pid_t)head->pid);
	return head->pid || head->type == SEP_RECORD_CODE ? head : NULL;
}

/* perf reports no moves between cgroups, so a sample that may show one is preceded by a record. */
static bool report_cgroup(struct perf_cpu *pcpu, int event, const struct perf_sample *sample)
{
	uint64_t cgroup = event < 0 ? 0 : perf_sample_cgroup(sample, &pcpu->plan->layouts[event]);

	if (!cgroup || cgroup == pcpu->plan->doubtful_cgroup || !sample->pid ||
	    (sample->tid == pcpu->last_tid && cgroup == pcpu->last_cgroup))
		return false;
	pcpu->last_tid = sample->tid;
	pcpu->last_cgroup = cgroup;
	pcpu->space->task = (struct sep_task){
		.head = { SEP_RECORD_CGROUP, 0, sizeof(struct sep_task), sample->time, sample->pid,
			  sample->tid },
		.cgroup = cgroup,
	};
	return true;
}

/*
 * perf tells of a loss only with the next record that fits, and by then later samples of other
 * CPUs would have been given stale mappings. So a buffer that has been full is taken to have lost
 * what came after its last record. @size is that of the record just taken, and @time its time.
 */
static void watch_for_loss(struct perf_cpu *pcpu, size_t size, uint64_t time)
{
	const struct perf_buffer *buffer = &pcpu->buffers[BUFFER_TASKS];
	uint64_t head = perf_buffer_head(buffer), at = buffer->position;

	if (is_full(buffer, at - size, head))
		pcpu->full_at = head;
	if (at == pcpu->full_at ||
	    (at < head && perf_buffer_peek(buffer, at).header.type == PERF_RECORD_LOST))
		pcpu->lost_at = time;
}

/*
 * The walker's record comes just before its sample, but an NMI can put another pair between them.
 * Both samples then have the same user stack. So does a sample that interrupts a tracepoint's
 * program, and has no record of its own. If a record is lost, a LOST record comes next.
 */
static void track_walk(struct perf_cpu *pcpu, enum perf_buffer_kind kind,
		       const struct perf_counter *counter, const struct perf_sample *sample)
{
	const struct walk_record *walk = (const void *)sample->rest;

	if (!counter) {
		pcpu->nr_walks[kind] = 0;
	} else if (perf_counter_carries_walks(counter)) {
		bool nested = has_walk(pcpu, kind, sample);

		pcpu->outer_dropped = nested ? pcpu->walk->walk.nr_dropped : 0;
		memcpy(pcpu->walk, walk, sizeof(walk->size) + walk->size);
		pcpu->walk_tid = sample->tid;
		pcpu->nr_walks[kind] = 1 + nested;
		pcpu->awaits_trace[kind] = walk->is_traced ||
					   (nested && pcpu->awaits_trace[kind]);
	} else if (counter->event >= 0 && pcpu->plan->layouts[counter->event].has_program) {
		if (pcpu->plan->events->events[counter->event].spec.kind == TB7_EVENT_TRACEPOINT)
			pcpu->awaits_trace[kind] = false;
		if (!has_walk(pcpu, kind, sample)) {
			pcpu->lacks_walks |= kind == BUFFER_SAMPLES && sample->pid &&
					     pcpu->plan->layouts[counter->event].walked;
			pcpu->nr_walks[kind] = 0;
		} else if (--pcpu->nr_walks[kind]) {
			pcpu->walk->walk.nr_dropped = pcpu->outer_dropped;
		} else if (pcpu->awaits_trace[kind]) {
			pcpu->nr_walks[kind] = 1;
		}
	}
}

/* A clock skips the periods that end in a mode that it leaves out, and those look the same. */
static bool can_tell_dropped(const struct sep_event *spec)
{
	const uint32_t modes = SEP_EVENT_USER | SEP_EVENT_KERNEL;

	return event_is_hardware(spec) ||
	       (spec->kind == SEP_EVENT_CLOCK && (spec->flags & modes) == modes);
}

/* Makes an unsampled period of one sample that was dropped before @sample, if there is any left. */
static bool report_dropped(struct perf_cpu *pcpu, enum perf_buffer_kind kind, int event,
			   const struct perf_sample *sample)
{
	if (event < 0 || !pcpu->plan->layouts[event].has_program)
		return false;
	if (has_walk(pcpu, kind, sample) && pcpu->walk->walk.nr_dropped) {
		if (can_tell_dropped(&pcpu->plan->events->events[event].spec))
			pcpu->dropped[event] += pcpu->walk->walk.nr_dropped;
		pcpu->walk->walk.nr_dropped = 0;
	}
	/* Those that the idle task has found go to the next task. */
	while (pcpu->dropped[event] && sample->pid) {
		pcpu->dropped[event]--;
		if (++pcpu->nr_dropped <= LEAST_DROPPED || !take_sample(pcpu, kind, event, true))
			continue;
		pcpu->space->sample = (struct sep_sample){
			.head = { SEP_RECORD_SAMPLE, SAMPLE_UNSAMPLED, sizeof(struct sep_sample),
				  sample->time, sample->pid, sample->tid },
			.event = (uint16_t)event,
		};
		return true;
	}
	return false;
}

/* NULL if the record is not for the recorder. */
static const struct sep_record *take_record(struct perf_cpu *pcpu, enum perf_buffer_kind kind,
					    uint64_t time)
{
	struct perf_buffer *buffer = &pcpu->buffers[kind];
	const struct perf_event_header *record = perf_buffer_record(buffer, buffer->position,
								    pcpu->scratch);
	const struct perf_sample *sample = (const void *)record;
	const struct sep_record *converted = NULL;
	size_t size = record->size;

	if (record->type == PERF_RECORD_SAMPLE) {
		const struct perf_counter *counter = perf_software_identify(pcpu, sample);
		bool wanted = kind != BUFFER_MIXED ||
			      perf_tasks_follow(pcpu->tasks, sample->tid, time);

		if (counter && perf_software_drop_own(pcpu, counter->event, sample))
			counter = NULL;
		/* A sample that has another's id can have padding where the cgroup should be. */
		if (counter && counter->id == sample->id && wanted &&
		    (report_cgroup(pcpu, counter->event, sample) ||
		     report_dropped(pcpu, kind, counter->event, sample))) {
			pcpu->last_id = 0;	/* it will be taken again, and is no repeat then */
			return &pcpu->space->head;
		}
		if (counter && !perf_counter_carries_walks(counter) &&
		    take_sample(pcpu, kind, counter->event, wanted))
			converted = convert_sample(pcpu, kind, counter->event, sample);
		track_walk(pcpu, kind, counter, sample);
	} else {
		if (record->type == PERF_RECORD_LOST)
			pcpu->nr_walks[kind] = 0;
		converted = convert_other(pcpu, kind, record);
	}
	perf_buffer_advance(buffer, size);
	if (kind == BUFFER_TASKS)
		watch_for_loss(pcpu, size, time);
	return converted;
}

/* The buffer with the earliest record, which is at @time; UINT64_MAX if all are empty. */
static enum perf_buffer_kind find_earliest(const struct perf_cpu *pcpu, uint64_t *time)
{
	enum perf_buffer_kind earliest = BUFFER_TASKS;

	*time = UINT64_MAX;
	for (int kind = 0; kind <= BUFFER_MIXED; kind++) {
		const struct perf_buffer *buffer = &pcpu->buffers[kind];
		uint64_t first;

		if (buffer->position == perf_buffer_head(buffer))
			continue;
		first = perf_buffer_time(buffer, buffer->position);
		if (first < *time) {
			*time = first;
			earliest = kind;
		}
	}
	return earliest;
}

static const struct sep_record *take_injected(struct perf_cpu *pcpu, uint64_t until)
{
	const struct sep_record *record;

	if (pcpu->nr_delivered == pcpu->injected.count)
		return NULL;
	record = (const void *)&pcpu->injected.items[pcpu->nr_delivered];
	if (record->time > until)
		return NULL;
	pcpu->nr_delivered += record->size / sizeof(uint64_t);
	return record;
}

const struct sep_record *perf_stream_bare(struct perf_cpu *pcpu, uint16_t type, uint16_t flags,
					  uint64_t time)
{
	pcpu->space->head =
		(struct sep_record){ type, flags, sizeof(struct sep_record), time, 0, 0 };
	return &pcpu->space->head;
}

const struct sep_record *perf_stream_next(struct perf_cpu *pcpu, uint64_t until)
{
	const struct sep_record *record = NULL;

	while (!record) {
		enum perf_buffer_kind kind;
		uint64_t time, lost_at = pcpu->lost_at;

		if (lost_at) {
			pcpu->lost_at = 0;
			return perf_stream_bare(pcpu, SEP_RECORD_LOST, 0, lost_at);
		}
		kind = find_earliest(pcpu, &time);
		record = take_injected(pcpu, MIN(time, until));
		if (record || time > until)
			break;
		record = take_record(pcpu, kind, time);
	}
	return record;
}
