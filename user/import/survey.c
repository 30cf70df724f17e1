// SPDX-License-Identifier: GPL-2.0
#include "import/survey.h"

#include <sys/param.h>

#define MAX_STORED		(UINT64_C(4) << 30)
#define MISC_FILTERED_BY_BPF	(1U << 15)

struct pass {
	struct perfdata_survey *survey;
	struct perfdata_counters counters;
	uint64_t lost_samples;
	struct idmap throttled;

	ARRAY(uint64_t) throttle_times;	/* by number in @throttled; 0 while it is not */
};

static void store_add(struct perfdata_survey *survey, struct perfdata_store *store,
		      struct idmap_key key, struct bytes bytes)
{
	survey->is_too_large |= store->bytes.count > MAX_STORED;
	if (!bytes.left || survey->is_too_large ||
	    idmap_get(&store->keys, key.first, key.second) < store->places.count)
		return;
	*array_push(&store->places) = (struct perfdata_section){ store->bytes.count, bytes.left };
	buffer_put(&store->bytes, bytes.at, bytes.left);
}

struct bytes perfdata_store_find(const struct perfdata_store *store, uint64_t first,
				 uint64_t second)
{
	const struct perfdata_section *place;
	uint32_t number;

	if (!idmap_find(&store->keys, first, second, &number))
		return (struct bytes){};
	place = &store->places.items[number];
	return (struct bytes){ store->bytes.items + place->offset, place->size };
}

static void store_free(struct perfdata_store *store)
{
	idmap_free(&store->keys);
	free(store->places.items);
	free(store->bytes.items);
}

/* What happened on an unknown CPU goes to the first, which is not listed then. */
static struct perfdata_cpu *cpu_of(struct perfdata_survey *survey, uint32_t cpu)
{
	if (cpu == TB7_UNKNOWN_CPU)
		cpu = 0;
	while (survey->cpus.count <= cpu)
		*array_push(&survey->cpus) = (struct perfdata_cpu){};
	return &survey->cpus.items[cpu];
}

static void note_sample(struct pass *pass, const struct perfdata_record *record,
			struct perfdata_event *event)
{
	struct perfdata_survey *survey = pass->survey;
	struct perfdata_sample sample;
	struct perfdata_share share;

	if (!perfdata_parse_sample(record, event, &sample)) {
		survey->nr_unreadable++;
		return;
	}
	if (sample.cpu != TB7_UNKNOWN_CPU)
		cpu_of(survey, sample.cpu)->is_sampled = true;
	survey->has_offcpu |= event->is_offcpu;
	while (perfdata_next_share(&survey->header.events, &pass->counters, &sample, &share)) {
		struct perfdata_event *to = share.event;

		if (!to->samples++ || share.period < to->least_period)
			to->least_period = share.period;
		to->most_period = MAX(to->most_period, share.period);
		to->periods += share.period;
		to->sampler = event;
		survey->nr_samples++;
	}
}

static void note_mmap(struct perfdata_survey *survey, const struct perfdata_record *record,
		      uint64_t time)
{
	struct perfdata_mmap map;

	if (!perfdata_parse_mmap(record, &map))
		return;
	if (map.mode == PERF_RECORD_MISC_KERNEL)
		perfdata_kernel_note(&survey->kernel, &map);
	else if (map.mode == PERF_RECORD_MISC_USER && !map.is_data)
		perfdata_binaries_note(&survey->binaries, &map, time);
}

static void note_throttle(struct pass *pass, const struct perfdata_record *record,
			  struct tb7_totals *totals)
{
	struct bytes rest = record->body;
	uint64_t time = take_u64(&rest), id = take_u64(&rest), *since;
	uint32_t number = idmap_get(&pass->throttled, id, take_u64(&rest));

	if (number == pass->throttle_times.count)
		*array_push(&pass->throttle_times) = 0;
	since = &pass->throttle_times.items[number];
	if (record->type == PERF_RECORD_THROTTLE)
		totals->throttles++;
	else if (*since && time > *since)
		totals->throttled_ns += time - *since;
	*since = record->type == PERF_RECORD_THROTTLE ? time : 0;
}

static void note_chain(struct perfdata_survey *survey, const struct perfdata_record *record)
{
	struct bytes rest = record->body;
	uint64_t cookie = take_u64(&rest);
	struct bytes chain = take_chain(&rest);

	take_u32(&rest);	/* the process */
	store_add(survey, &survey->chains, (struct idmap_key){ take_u32(&rest), cookie }, chain);
}

static void note_unordered(struct pass *pass, const struct perfdata_record *record,
			   const struct perfdata_event *event)
{
	struct perfdata_survey *survey = pass->survey;
	struct tb7_totals *totals = &cpu_of(survey, perfdata_cpu_of(record, event))->totals;
	struct bytes rest = record->body;
	uint64_t first = take_u64(&rest);

	switch (record->type) {
	case PERF_RECORD_LOST:
		totals->lost_samples += take_u64(&rest);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		pass->lost_samples += record->misc & MISC_FILTERED_BY_BPF ? 0 : first;
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		note_throttle(pass, record, totals);
		break;
	case PERF_RECORD_CGROUP:
		store_add(survey, &survey->cgroups, (struct idmap_key){ first, 0 }, rest);
		break;
	case RECORD_DEFERRED_CHAIN:
		note_chain(survey, record);
		break;
	default:
		break;
	}
}

static void note_own(struct perfdata_survey *survey, const struct perfdata_record *record)
{
	survey->has_trace |= record->type == RECORD_AUXTRACE_INFO;
	survey->has_counts |= record->type == RECORD_STAT_CONFIG;
	if (record->type == RECORD_THREAD_MAP) {
		int32_t pid = (int32_t)bytes_peek(record->body, sizeof(uint64_t), sizeof(pid));

		survey->target_pid = (uint32_t)MAX(pid, 0);
	}
	perfdata_header_take(&survey->header, record);
}

/* Returns the time by which it is put in order, or NEVER. */
static uint64_t note_record(struct pass *pass, const struct perfdata_record *record)
{
	struct perfdata_survey *survey = pass->survey;
	struct perfdata_event *event;
	uint64_t time;

	if (record->type >= RECORD_ATTR) {
		note_own(survey, record);
		return NEVER;
	}
	event = perfdata_event_of(&survey->header.events, record);
	if (!event) {
		survey->nr_unreadable += record->type == PERF_RECORD_SAMPLE;
		return NEVER;
	}
	if (!perfdata_is_ordered(record->type)) {
		note_unordered(pass, record, event);
		return NEVER;
	}
	time = perfdata_time_of(record, event);
	/* The sums of --off-cpu are dated at the end of time. */
	if (time && time <= INT64_MAX) {
		survey->start_time = MIN(survey->start_time ?: time, time);
		survey->end_time = MAX(survey->end_time, time);
	}
	if (record->type == PERF_RECORD_SAMPLE)
		note_sample(pass, record, event);
	else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		note_mmap(survey, record, time);
	return time;
}

static void survey_part(struct pass *pass, struct perfdata_part *part)
{
	struct perfdata_stream stream = { .rest = part->records };
	struct perfdata_record record;
	struct perfdata_batch batch;

	while (perfdata_stream_read(&stream, &batch)) {
		uint64_t earliest = NEVER;

		while (take_record(&batch.records, &record)) {
			uint64_t time = note_record(pass, &record);

			earliest = MIN(earliest, time);
		}
		*array_push(&part->earliest) = earliest;
		free(batch.memory);
	}
	pass->survey->ending = MAX(pass->survey->ending, stream.ending);
	perfdata_stream_free(&stream);
}

/*
 * The kernel tells of lost records of any kind, by CPU. Since 6.1 perf ends a file with the exact
 * numbers of lost samples. Those are then the total, and the others only say where.
 */
static void settle_losses(struct perfdata_survey *survey, uint64_t total)
{
	if (!total)
		return;
	array_for_each(cpu, &survey->cpus) {
		cpu->totals.lost_samples = MIN(cpu->totals.lost_samples, total);
		total -= cpu->totals.lost_samples;
	}
	cpu_of(survey, TB7_UNKNOWN_CPU)->totals.lost_samples += total;
}

void perfdata_survey_run(struct perfdata_survey *survey, const struct perfdata_input *input)
{
	struct pass pass = { .survey = survey };

	for (size_t i = 0; i < input->files.count; i++) {
		struct perfdata_part *part = array_push(&survey->parts);

		*part = (struct perfdata_part){
			.records = i ? input->files.items[i] : survey->header.records };
		survey_part(&pass, part);
	}
	settle_losses(survey, pass.lost_samples);
	perfdata_counters_free(&pass.counters);
	idmap_free(&pass.throttled);
	free(pass.throttle_times.items);
}

void perfdata_survey_free(struct perfdata_survey *survey)
{
	perfdata_header_free(&survey->header);
	array_for_each(part, &survey->parts)
		free(part->earliest.items);
	free(survey->parts.items);
	perfdata_binaries_free(&survey->binaries);
	perfdata_kernel_free(&survey->kernel);
	store_free(&survey->chains);
	store_free(&survey->cgroups);
	free(survey->cpus.items);
}
