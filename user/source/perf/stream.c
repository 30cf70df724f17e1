// SPDX-License-Identifier: GPL-2.0
#include "collect/perfread.h"

#include <limits.h>
#include <sys/param.h>

#include "profile/cgroups.h"

#define LARGEST_TASK_RECORD (PATH_MAX + 256)

static bool scan_tasks(struct perf_ring *ring, uint64_t until)
{
	const struct perf_buffer *buffer = &ring->buffers[BUFFER_TASKS];
	uint64_t head = perf_buffer_head(buffer), start = MAX(ring->scanned, buffer->position);

	ring->scanned = start;
	while (ring->scanned < head && perf_buffer_time(buffer, ring->scanned) <= until) {
		const struct perf_event_header *record = perf_buffer_record(buffer, ring->scanned);

		if (perf_record_convert(record, ring->space))
			perf_tasks_note(ring->tasks, &ring->space->head);
		ring->scanned += record->size;
	}
	return ring->scanned != start;
}

/* Up to one moment on every CPU, so that no record is seen without those that led to it. */
bool perf_read_tasks(struct perf_rings *rings)
{
	uint64_t now = monotonic_ns();
	struct perf_tasks *tasks = NULL;

	for_each_ring(ring, rings)
		if (scan_tasks(ring, now))
			tasks = ring->tasks;
	if (tasks)
		perf_tasks_apply(tasks);
	return tasks;
}

void perf_read_skip_tasks(struct perf_rings *rings)
{
	for_each_ring(ring, rings) {
		struct perf_buffer *buffer = &ring->buffers[BUFFER_TASKS];

		perf_buffer_advance(buffer, ring->scanned - buffer->position);
	}
}

static bool is_full(const struct perf_buffer *buffer, uint64_t tail, uint64_t head)
{
	return head - tail + LARGEST_TASK_RECORD > buffer->size;
}

bool perf_read_has_room(const struct perf_rings *rings)
{
	for_each_ring(ring, rings) {
		const struct perf_buffer *buffer = &ring->buffers[BUFFER_TASKS];

		if (is_full(buffer, buffer->position, perf_buffer_head(buffer)))
			return false;
	}
	return true;
}

void perf_read_unsampled(const struct perf_ring *ring, int64_t unsampled[SEP_MAX_EVENTS])
{
	const struct perf_buffer *buffer = &ring->buffers[BUFFER_SAMPLES];
	uint64_t head = perf_buffer_head(buffer);

	memcpy(unsampled, ring->unsampled, sizeof(ring->unsampled));
	for (uint64_t at = buffer->position; at < head;) {
		struct perf_glimpse record = perf_buffer_glimpse(buffer, at);
		const struct perf_counter *counter = record.header.type == PERF_RECORD_SAMPLE ?
						     perf_ring_counter(ring, record.id) : NULL;

		if (counter && counter->event >= 0)
			unsampled[counter->event] -= (int64_t)ring->plan->periods[counter->event];
		at += record.header.size;
	}
}

void perf_read_inject(struct perf_ring *ring, const struct sep_record *record)
{
	size_t words = record->size / sizeof(uint64_t);

	if (ring->nr_delivered == ring->injected.count) {
		ring->nr_delivered = 0;
		ring->injected.count = 0;
	}
	memcpy(array_reserve(&ring->injected, words), record, record->size);
	ring->injected.count += words;
}

/* Before Linux 6.0 this is all we get, and it does not say which event's records were lost. */
static void tally_lost(struct perf_ring *ring, enum perf_buffer_kind kind, uint64_t lost)
{
	if (kind == BUFFER_TASKS)
		ring->totals.lost_tasks += lost;
	else if (kind == BUFFER_MIXED && ring->plan->waking.id)
		ring->lost_wakes += lost;
	else
		perf_ring_lose(ring, kind, 0, lost);
}

static void tally(struct perf_ring *ring, enum perf_buffer_kind kind,
		  const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_LOST && !ring->plan->rights.counts_lost) {
		tally_lost(ring, kind, ((const uint64_t *)record)[2]);
	} else if (record->type == PERF_RECORD_THROTTLE) {
		ring->totals.throttles++;
		ring->throttled_at = perf_record_time(record);
	} else if (record->type == PERF_RECORD_UNTHROTTLE && ring->throttled_at) {
		ring->totals.throttled_ns += perf_record_time(record) - ring->throttled_at;
		ring->throttled_at = 0;
	}
}

/*
 * perf's period can be a little shorter than the event's: see perfplan.c. The samples that this
 * adds are dropped after uneven steps, or they would all come from one part of a tick.
 */
static bool is_surplus(struct perf_ring *ring, int event)
{
	uint64_t period = ring->plan->events->events[event].spec.period;
	uint64_t shorter = period - ring->plan->periods[event];

	if (!shorter)
		return false;
	ring->random = ring->random * 6364136223846793005ULL + 1442695040888963407ULL;
	ring->surplus[event] += (ring->random >> 20) % (2 * shorter + 1);
	if (ring->surplus[event] < period)
		return false;
	ring->surplus[event] -= period;
	return true;
}

/* Counts the sample, and says whether to keep it. */
static bool take_sample(struct perf_ring *ring, enum perf_buffer_kind kind, int event, bool wanted)
{
	uint64_t period = event < 0 ? 0 : ring->plan->periods[event];

	if (!period)
		return true;
	if (kind == BUFFER_SAMPLES) {
		ring->unsampled[event] -= (int64_t)period;
	} else {
		ring->wide_seen++;
		ring->wide_kept += wanted;
		if (wanted && event_is_hardware(&ring->plan->events->events[event].spec))
			ring->totals.counts[event] += period;
	}
	return wanted && !is_surplus(ring, event);
}

static const struct sep_record *convert_wake(struct perf_ring *ring,
					     const struct perf_sample *sample)
{
	const struct sep_record *head = &ring->space->head;

	if (!perf_waking_convert(&ring->plan->waking, sample, &ring->space->task))
		return NULL;
	return !ring->plan->of_threads || perf_tasks_follow(ring->tasks, head->tid, head->time) ?
	       head : NULL;
}

static const struct sep_record *convert_sample(struct perf_ring *ring, int event,
					       const struct perf_sample *sample)
{
	const struct perf_plan *plan = ring->plan;
	union record_space *space = event == plan->wait_event ? ring->leaving : ring->space;

	if (event == COUNTER_WAKES)
		return convert_wake(ring, sample);
	if (!sample->pid && plan->in_container) {
		ring->totals.foreign_samples += event != plan->wait_event;
		return NULL;
	}
	perf_sample_convert(sample, &plan->layouts[event], space);
	space->sample.event = (uint16_t)event;
	return space == ring->leaving ? NULL : &space->head;
}

/* The sample has the stack, and the switch that follows it the rest. Either can come alone. */
static const struct sep_record *convert_switch(struct perf_ring *ring,
					       const struct perf_event_header *record)
{
	struct sep_record head = perf_record_switch(record);
	struct sep_sample *sample = &ring->leaving->sample;

	if (head.type == SEP_RECORD_RUN) {
		sample->head.tid = 0;
		ring->space->head = head;
		return head.tid ? &ring->space->head : NULL;
	}
	if (sample->head.tid != head.tid)
		*sample = (struct sep_sample){
			.head = { head.type, 0, sizeof(*sample), 0, head.pid, head.tid },
			.event = (uint16_t)ring->plan->wait_event,
		};
	sample->head.flags |= head.flags;
	sample->head.time = head.time;
	return head.tid ? &sample->head : NULL;
}

static const struct sep_record *convert_other(struct perf_ring *ring, enum perf_buffer_kind kind,
					      const struct perf_event_header *record)
{
	const struct sep_record *head = &ring->space->head;

	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		return convert_switch(ring, record);
	if (!perf_record_convert(record, ring->space)) {
		tally(ring, kind, record);
		return NULL;
	}
	/* Where samples will not tell: most moves come just before an exec. */
	if (head->type == SEP_RECORD_EXEC && head->pid &&
	    (!ring->plan->has_cgroups || ring->plan->doubtful_cgroup))
		ring->space->task.cgroup = cgroup_of_process((pid_t)head->pid);
	return head->pid || head->type == SEP_RECORD_CODE ? head : NULL;
}

/* perf reports no moves between cgroups, so a sample that may show one is preceded by a record. */
static bool report_cgroup(struct perf_ring *ring, int event, const struct perf_sample *sample)
{
	uint64_t cgroup = event < 0 ? 0 : perf_sample_cgroup(sample, &ring->plan->layouts[event]);

	if (!cgroup || cgroup == ring->plan->doubtful_cgroup || !sample->pid ||
	    (sample->tid == ring->last_tid && cgroup == ring->last_cgroup))
		return false;
	ring->last_tid = sample->tid;
	ring->last_cgroup = cgroup;
	ring->space->task = (struct sep_task){
		.head = { SEP_RECORD_CGROUP, 0, sizeof(struct sep_task), sample->time, sample->pid,
			  sample->tid },
		.cgroup = cgroup,
	};
	return true;
}

/*
 * perf tells of a loss only with the next record that fits, and by then later samples of other
 * CPUs would have been given stale names. So a buffer that has been full is taken to have lost
 * what came after its last record. @size is that of the record just taken, and @time its time.
 */
static void watch_for_loss(struct perf_ring *ring, size_t size, uint64_t time)
{
	const struct perf_buffer *buffer = &ring->buffers[BUFFER_TASKS];
	uint64_t head = perf_buffer_head(buffer), at = buffer->position;

	if (is_full(buffer, at - size, head))
		ring->full_at = head;
	if (at == ring->full_at ||
	    (at < head && perf_buffer_glimpse(buffer, at).header.type == PERF_RECORD_LOST))
		ring->lost_at = time;
}

/* NULL if the record is not for the recorder. */
static const struct sep_record *take_record(struct perf_ring *ring, enum perf_buffer_kind kind,
					    uint64_t time)
{
	struct perf_buffer *buffer = &ring->buffers[kind];
	const struct perf_event_header *record = perf_buffer_record(buffer, buffer->position);
	const struct perf_sample *sample = (const void *)record;
	const struct sep_record *converted = NULL;
	size_t size = record->size;

	if (record->type == PERF_RECORD_SAMPLE) {
		const struct perf_counter *counter = perf_ring_counter(ring, sample->id);
		bool wanted = kind != BUFFER_MIXED ||
			      perf_tasks_follow(ring->tasks, sample->tid, time);

		if (counter && wanted && report_cgroup(ring, counter->event, sample))
			return &ring->space->head;
		if (counter && take_sample(ring, kind, counter->event, wanted))
			converted = convert_sample(ring, counter->event, sample);
	} else {
		converted = convert_other(ring, kind, record);
	}
	perf_buffer_advance(buffer, size);
	if (kind == BUFFER_TASKS)
		watch_for_loss(ring, size, time);
	return converted;
}

/* The buffer with the earliest record, which is at @time; UINT64_MAX if all are empty. */
static enum perf_buffer_kind find_earliest(const struct perf_ring *ring, uint64_t *time)
{
	enum perf_buffer_kind earliest = BUFFER_TASKS;

	*time = UINT64_MAX;
	for (int kind = 0; kind < NR_BUFFERS; kind++) {
		const struct perf_buffer *buffer = &ring->buffers[kind];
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

static const struct sep_record *take_injected(struct perf_ring *ring, uint64_t until)
{
	const struct sep_record *record;

	if (ring->nr_delivered == ring->injected.count)
		return NULL;
	record = (const void *)&ring->injected.items[ring->nr_delivered];
	if (record->time > until)
		return NULL;
	ring->nr_delivered += record->size / sizeof(uint64_t);
	return record;
}

static const struct sep_record *take_loss(struct perf_ring *ring)
{
	ring->space->head = (struct sep_record){ SEP_RECORD_LOST, 0, sizeof(struct sep_record),
						 ring->lost_at, 0, 0 };
	ring->lost_at = 0;
	return &ring->space->head;
}

const struct sep_record *perf_read_next(struct perf_ring *ring, uint64_t until)
{
	const struct sep_record *record = NULL;

	while (!record) {
		enum perf_buffer_kind kind;
		uint64_t time;

		if (ring->lost_at)
			return take_loss(ring);
		kind = find_earliest(ring, &time);
		record = take_injected(ring, MIN(time, until));
		if (record || time > until)
			break;
		record = take_record(ring, kind, time);
	}
	return record;
}
