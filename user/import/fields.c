// SPDX-License-Identifier: GPL-2.0
#include "import/fields.h"

#include <sys/param.h>

/* These are newer than the oldest headers that sep is built with. */
#define SAMPLE_WEIGHT_STRUCT	(1U << 24)
#define FORMAT_LOST		(1U << 4)
#define BRANCH_HW_INDEX		(1U << 17)
#define BRANCH_COUNTERS		(1U << 19)
#define MISC_MMAP_BUILD_ID	(1U << 14)

#define FORMAT_TIMES	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define BEFORE_TIME	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define FROM_CPU	(PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FROM_TIME	(PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | FROM_CPU)

/* The size of a word for each bit. Few are set, and x86-64 need not have an instruction for it. */
static size_t words(uint64_t bits)
{
	size_t size = 0;

	for (; bits; bits &= bits - 1)
		size += sizeof(uint64_t);
	return size;
}

static inline uint64_t take_if(struct bytes *rest, uint64_t present)
{
	return present ? take_u64(rest) : 0;
}

static uint32_t valid_cpu(uint64_t word)
{
	return MIN((uint32_t)word, TB7_UNKNOWN_CPU);
}

static struct bytes take_counters(struct bytes *rest, uint64_t format)
{
	size_t size = sizeof(uint64_t) + words(format & (PERF_FORMAT_ID | FORMAT_LOST));
	uint64_t count;

	if (!(format & PERF_FORMAT_GROUP))
		return bytes_take(rest, size + words(format & FORMAT_TIMES));
	count = take_u64(rest);
	bytes_take(rest, words(format & FORMAT_TIMES));
	return take_array(rest, count, size);
}

static struct bytes take_branches(struct bytes *rest, uint64_t type)
{
	uint64_t count = take_u64(rest);
	struct bytes entries;

	take_if(rest, type & BRANCH_HW_INDEX);
	entries = take_array(rest, count, sizeof(struct perf_branch_entry));
	if (type & BRANCH_COUNTERS)
		take_array(rest, count, sizeof(uint64_t));
	return entries;
}

static struct bytes take_stack(struct bytes *rest)
{
	struct bytes room = bytes_take(rest, take_u64(rest));

	return bytes_take(&room, take_if(rest, room.left));
}

/* Since perf 6.16, the BPF program of --off-cpu puts the true sample into the raw data. */
static bool parse_offcpu(struct bytes raw, struct perfdata_sample *sample)
{
	sample->mode = PERF_RECORD_MISC_USER;
	sample->pid = take_u32(&raw);
	sample->tid = take_u32(&raw);
	sample->period = take_u64(&raw);
	sample->chain = take_chain(&raw);
	sample->ip = bytes_peek(sample->chain, sizeof(uint64_t), sizeof(uint64_t));
	sample->cgroup = take_u64(&raw);
	return raw.at;
}

/* All that follows the period. */
static bool parse_extras(struct bytes rest, struct perfdata_sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	uint64_t type = attr->sample_type;
	const struct bytes none = {};
	struct bytes raw;

	sample->counters = type & PERF_SAMPLE_READ ? take_counters(&rest, attr->read_format) : none;
	sample->chain = type & PERF_SAMPLE_CALLCHAIN ? take_chain(&rest) : none;
	raw = type & PERF_SAMPLE_RAW ? bytes_take(&rest, take_u32(&rest)) : none;
	sample->branches = type & PERF_SAMPLE_BRANCH_STACK ?
			   take_branches(&rest, attr->branch_sample_type) : none;
	sample->regs_abi = take_if(&rest, type & PERF_SAMPLE_REGS_USER);
	sample->regs = sample->regs_abi ? bytes_take(&rest, words(attr->sample_regs_user)) : none;
	sample->stack = type & PERF_SAMPLE_STACK_USER ? take_stack(&rest) : none;
	sample->weight = take_if(&rest, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
	if (type & SAMPLE_WEIGHT_STRUCT)
		sample->weight = (uint32_t)sample->weight;
	sample->source = take_if(&rest, type & PERF_SAMPLE_DATA_SRC);
	take_if(&rest, type & PERF_SAMPLE_TRANSACTION);
	if (take_if(&rest, type & PERF_SAMPLE_REGS_INTR))
		bytes_take(&rest, words(attr->sample_regs_intr));
	take_if(&rest, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = take_if(&rest, type & PERF_SAMPLE_CGROUP);
	return rest.at && (!sample->event->is_offcpu || !raw.left || parse_offcpu(raw, sample));
}

bool perfdata_parse_sample(const struct perfdata_record *record, struct perfdata_event *event,
			   struct perfdata_sample *sample)
{
	uint64_t type = event->attr.sample_type;
	struct bytes rest = record->body;

	/* Field by field: clearing the whole takes longer than all the rest. */
	sample->is_shared_out = false;
	sample->event = event;
	sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	take_if(&rest, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(&rest, type & PERF_SAMPLE_IP);
	sample->pid = type & PERF_SAMPLE_TID ? take_u32(&rest) : UINT32_MAX;
	sample->tid = type & PERF_SAMPLE_TID ? take_u32(&rest) : UINT32_MAX;
	sample->time = take_if(&rest, type & PERF_SAMPLE_TIME);
	sample->address = take_if(&rest, type & PERF_SAMPLE_ADDR);
	take_if(&rest, type & PERF_SAMPLE_ID);
	take_if(&rest, type & PERF_SAMPLE_STREAM_ID);
	sample->cpu = type & PERF_SAMPLE_CPU ? valid_cpu(take_u64(&rest)) : TB7_UNKNOWN_CPU;
	sample->period = type & PERF_SAMPLE_PERIOD ? take_u64(&rest) : event->attr.sample_period;
	return parse_extras(rest, sample);
}

/* Other records end in those fields of a sample that say where and when. */
static struct bytes trailer(const struct perfdata_record *record,
			    const struct perf_event_attr *attr, uint64_t fields)
{
	return bytes_from(record->body, record->body.left - words(attr->sample_type & fields));
}

uint64_t perfdata_time_of(const struct perfdata_record *record, const struct perfdata_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct bytes at = {};

	if (record->type == PERF_RECORD_SAMPLE)
		at = bytes_from(record->body, words(attr->sample_type & BEFORE_TIME));
	else if (attr->sample_id_all)
		at = trailer(record, attr, FROM_TIME);
	return take_if(&at, attr->sample_type & PERF_SAMPLE_TIME);
}

uint32_t perfdata_cpu_of(const struct perfdata_record *record, const struct perfdata_event *event)
{
	struct bytes at = trailer(record, &event->attr, FROM_CPU);

	if (!event->attr.sample_id_all || !(event->attr.sample_type & PERF_SAMPLE_CPU))
		return TB7_UNKNOWN_CPU;
	return valid_cpu(take_u64(&at));
}

void perfdata_counters_free(struct perfdata_counters *counters)
{
	idmap_free(&counters->ids);
	free(counters->values.items);
}

static uint64_t advance(struct perfdata_counters *counters, uint64_t id, uint32_t tid,
			uint64_t value)
{
	uint32_t number = idmap_get(&counters->ids, id, tid);
	uint64_t before;

	if (number == counters->values.count)
		*array_push(&counters->values) = 0;
	before = counters->values.items[number];
	counters->values.items[number] = value;
	/* A thread whose id was another's before begins at 0 again. */
	return value < before ? value : value - before;
}

bool perfdata_next_share(const struct perfdata_events *events, struct perfdata_counters *counters,
			 struct perfdata_sample *sample, struct perfdata_share *share)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	struct bytes *rest = &sample->counters;

	if (!rest->at || !(attr->read_format & PERF_FORMAT_ID)) {
		*share = (struct perfdata_share){ sample->event, sample->period };
		sample->is_shared_out = !sample->is_shared_out;
		return sample->is_shared_out;
	}
	while (rest->left) {
		uint64_t value = take_u64(rest), id;

		if (!(attr->read_format & PERF_FORMAT_GROUP))
			bytes_take(rest, words(attr->read_format & FORMAT_TIMES));
		id = take_u64(rest);
		take_if(rest, attr->read_format & FORMAT_LOST);
		share->event = perfdata_event_of_id(events, id);
		if (!share->event)
			continue;
		/* An inherited counter is read for its own thread alone. */
		share->period = advance(counters, id, attr->inherit ? sample->tid : 0, value);
		if (share->period)
			return true;
	}
	return false;
}

static void parse_file(struct bytes file, uint16_t misc, struct perfdata_mmap *map)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)take_u32(&file);

		map->build_id = bytes_take(&file, size);
		return;
	}
	map->file.major = take_u32(&file);
	map->file.minor = take_u32(&file);
	map->file.inode = take_u64(&file);
	map->file.generation = take_u32(&file);
}

bool perfdata_parse_mmap(const struct perfdata_record *record, struct perfdata_mmap *map)
{
	struct bytes rest = record->body;

	*map = (struct perfdata_mmap){
		.mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
		.is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA,
	};
	map->pid = take_u32(&rest);
	map->tid = take_u32(&rest);
	map->start = take_u64(&rest);
	map->length = take_u64(&rest);
	map->offset = take_u64(&rest);
	if (record->type == PERF_RECORD_MMAP2) {
		parse_file(bytes_take(&rest, 3 * sizeof(uint64_t)), record->misc, map);
		take_u64(&rest);	/* the protection and flags */
	}
	map->file.path = bytes_text(rest, 0);
	return map->file.path;
}
