// SPDX-License-Identifier: GPL-2.0
#include "source/perf/software.h"

#define NO_CONFIG UINT64_MAX

/* The PERF_COUNT_SW_* of a counter that takes samples as things happen, and not by a timer. */
static uint64_t config_of(const struct perf_cpu *pcpu, const struct perf_counter *counter)
{
	const struct sep_event *spec;

	if (counter->event < 0)
		return NO_CONFIG;
	spec = &pcpu->plan->events->events[counter->event].spec;
	if (spec->kind == SEP_EVENT_SWITCH)
		return PERF_COUNT_SW_CONTEXT_SWITCHES;
	return spec->kind == TB7_EVENT_SOFTWARE ? spec->config : NO_CONFIG;
}

/* A counter of another event that has the config of @counter, or else @counter. */
static const struct perf_counter *find_sibling(const struct perf_cpu *pcpu,
					       const struct perf_counter *counter)
{
	array_for_each(other, &pcpu->counters)
		if (other->event != counter->event &&
		    config_of(pcpu, other) == config_of(pcpu, counter))
			return other;
	return counter;
}

/* NULL unless just one event is a software event. */
static const struct perf_counter *find_only(const struct perf_cpu *pcpu)
{
	const struct perf_counter *found = NULL;

	array_for_each(counter, &pcpu->counters) {
		if (config_of(pcpu, counter) == NO_CONFIG)
			continue;
		if (found && found->event != counter->event)
			return NULL;
		found = counter;
	}
	return found;
}

/*
 * Where several perf events sample one occurrence of a software event, some kernels (6.12 is one)
 * give all the samples the id and the time of the first. That can be another profiler's.
 */
const struct perf_counter *perf_software_identify(struct perf_cpu *pcpu,
						  const struct perf_sample *sample)
{
	const struct perf_counter *counter = perf_cpu_counter(pcpu, sample->id);
	bool repeats;

	if (!counter) {
		counter = find_only(pcpu);
		pcpu->totals.row.lost_samples += !counter;
		return counter;
	}
	if (config_of(pcpu, counter) == NO_CONFIG)
		return counter;
	repeats = sample->id == pcpu->last_id && sample->time == pcpu->last_time;
	pcpu->last_id = sample->id;
	pcpu->last_time = sample->time;
	return repeats ? find_sibling(pcpu, counter) : counter;
}

/* A launched program is none of them, since it is forked before there are any events. */
void perf_software_see_fork(struct perf_cpu *pcpu, const struct sep_task *task)
{
	if (task->head.pid == task->head.tid)
		pid_set_put(pcpu->own, task->head.pid, pid_set_has(pcpu->own, task->parent_pid));
}

/* Recording them would cause more of them. */
bool perf_software_drop_own(struct perf_cpu *pcpu, int event, const struct perf_sample *sample)
{
	const struct sep_event *spec = event < 0 ? NULL : &pcpu->plan->events->events[event].spec;

	if (!spec || !event_is_software(spec) || !pid_set_has(pcpu->own, sample->pid))
		return false;
	pcpu->totals.counts[event] -= spec->period;
	return true;
}

/* The time of the sample after @sample, if it is of the same counter; or NEVER. */
static uint64_t time_of_next(const struct perf_cpu *pcpu, const struct perf_sample *sample)
{
	const struct perf_buffer *buffer = &pcpu->buffers[BUFFER_SAMPLES];
	uint64_t at = buffer->position + sample->header.size;
	struct perf_peek next;

	if (at == perf_buffer_head(buffer))
		return NEVER;
	next = perf_buffer_peek(buffer, at);
	return next.header.type == PERF_RECORD_SAMPLE && next.id == sample->id ?
	       perf_buffer_time(buffer, at) : NEVER;
}

static bool is_copy_of(const struct perf_cpu *pcpu, const struct perf_sample *copy, int event,
		       const struct perf_sample *sample)
{
	const struct perf_counter *counter = perf_cpu_counter(pcpu, copy->id);

	return copy->tid == sample->tid && copy->ip == sample->ip &&
	       (copy->id == sample->id || (counter && counter->event == event));
}

/* The copy is taken just after the sample, and before the next. */
static bool convert_copy(struct perf_cpu *pcpu, int event, const struct perf_sample *sample)
{
	struct perf_buffer *copies = &pcpu->buffers[BUFFER_COPIES];
	uint64_t next = time_of_next(pcpu, sample);

	while (copies->position != perf_buffer_head(copies)) {
		struct perf_event_header header = perf_buffer_peek(copies, copies->position).header;
		uint64_t time = perf_buffer_time(copies, copies->position);
		const struct perf_sample *copy = NULL;

		if (header.type == PERF_RECORD_SAMPLE && time > sample->time && time >= next)
			return false;
		if (header.type == PERF_RECORD_SAMPLE)
			copy = (const void *)perf_buffer_record(copies, copies->position,
								pcpu->scratch);
		if (copy && is_copy_of(pcpu, copy, event, sample)) {
			perf_sample_convert(copy, &pcpu->plan->layouts[event], NULL, pcpu->space);
			pcpu->space->head.time = sample->time;
			perf_buffer_advance(copies, header.size);
			return true;
		}
		if (copy && time >= sample->time)
			return false;
		perf_buffer_advance(copies, header.size);
	}
	return false;
}

void perf_software_convert(struct perf_cpu *pcpu, int event, const struct perf_sample *sample)
{
	struct perf_layout layout = pcpu->plan->layouts[event];
	struct perf_sample head = *sample;

	/* Without a copy, the user's chain of frame pointers cannot be trusted. */
	layout.sample_type &= ~PERF_COPY_FIELDS;
	layout.calls = true;
	perf_sample_convert(sample, &layout, NULL, pcpu->space);
	pcpu->lost_copies += !convert_copy(pcpu, event, &head);
}
