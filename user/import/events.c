// SPDX-License-Identifier: GPL-2.0
#include "import/events.h"

#include <inttypes.h>
#include <sys/param.h>

#define BEFORE_ID	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_ID	(PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

void perfdata_events_add(struct perfdata_events *events, struct bytes attr, struct bytes ids)
{
	struct perfdata_event *event;

	events->nr_ids += ids.left / sizeof(uint64_t);
	events->too_many |= events->all.count == PERFDATA_MAX_EVENTS ||
			    events->nr_ids > PERFDATA_MAX_IDS;
	if (events->too_many)
		return;
	event = xcalloc(1, sizeof(*event));
	bytes_copy(&attr, &event->attr, MIN(attr.left, sizeof(event->attr)));
	*array_push(&events->all) = event;
	while (ids.left >= sizeof(uint64_t)) {
		if (idmap_get(&events->ids, take_u64(&ids), 0) == events->by_id.count)
			*array_push(&events->by_id) = event;
	}
}

void perfdata_events_free(struct perfdata_events *events)
{
	array_for_each(event, &events->all) {
		free((*event)->name);
		free(*event);
	}
	free(events->all.items);
	free(events->by_id.items);
	idmap_free(&events->ids);
}

struct perfdata_event *perfdata_event_of_id(const struct perfdata_events *events, uint64_t id)
{
	uint32_t number;

	return idmap_find(&events->ids, id, 0, &number) ? events->by_id.items[number] : NULL;
}

/* perf sees to it that all events have their ID in one place. 0 if there is none. */
static uint64_t id_in(const struct perfdata_record *record, const struct perf_event_attr *first)
{
	bool is_outermost = first->sample_type & PERF_SAMPLE_IDENTIFIER;
	uint64_t passed = record->type == PERF_RECORD_SAMPLE ? BEFORE_ID : AFTER_ID;
	size_t offset = is_outermost ? 0 : 8UL * __builtin_popcountll(first->sample_type & passed);
	struct bytes at;

	if (!is_outermost && !(first->sample_type & PERF_SAMPLE_ID))
		return 0;
	if (record->type != PERF_RECORD_SAMPLE && !first->sample_id_all)
		return 0;
	at = bytes_from(record->body, record->type == PERF_RECORD_SAMPLE ?
				      offset : record->body.left - offset - sizeof(uint64_t));
	return take_u64(&at);
}

struct perfdata_event *perfdata_event_of(const struct perfdata_events *events,
					 const struct perfdata_record *record)
{
	struct perfdata_event *first = events->all.count ? events->all.items[0] : NULL;
	uint64_t id = events->all.count > 1 ? id_in(record, &first->attr) : 0;
	struct perfdata_event *event = id ? perfdata_event_of_id(events, id) : first;

	return event || record->type == PERF_RECORD_SAMPLE ? event : first;
}

void perfdata_event_set_name(struct perfdata_event *event, char *name)
{
	if (!event || !name[0]) {
		free(name);
		return;
	}
	free(event->name);
	event->name = name;
	event->is_offcpu = !strcmp(name, "offcpu-time");
}

static bool has_all(const struct perfdata_event *event, uint64_t fields)
{
	return (event->attr.sample_type & fields) == fields;
}

static const char *stacks_of(const struct perfdata_event *event)
{
	if (has_all(event, PERF_SAMPLE_BRANCH_STACK) &&
	    event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		return "lbr";
	if (has_all(event, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))
		return "dwarf";
	return has_all(event, PERF_SAMPLE_CALLCHAIN) || event->is_offcpu ? "fp" : "none";
}

bool perfdata_event_has_accesses(const struct perfdata_event *event)
{
	return has_all(event, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC);
}

/* A writer that was killed has not written the names. */
static char *name_by_encoding(const struct perf_event_attr *attr)
{
	static const char *const names[][11] = {
		[PERF_TYPE_HARDWARE] = {
			"cycles", "instructions", "cache-references", "cache-misses", "branches",
			"branch-misses", "bus-cycles", "stalled-cycles-frontend",
			"stalled-cycles-backend", "ref-cycles",
		},
		[PERF_TYPE_SOFTWARE] = {
			"cpu-clock", "task-clock", "page-faults", "context-switches",
			"cpu-migrations", "minor-faults", "major-faults", "alignment-faults",
			"emulation-faults", "dummy", "bpf-output",
		},
	};
	const char *modes = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
	uint64_t config = attr->config;
	/* On a hybrid CPU the upper half is the type of core. */
	uint32_t index = (uint32_t)config, pmu = (uint32_t)(config >> 32);

	if (attr->type < ARRAY_SIZE(names) && index < ARRAY_SIZE(names[0]) &&
	    names[attr->type][index])
		return pmu ? xasprintf("pmu-%u/%s/%s", pmu, names[attr->type][index], modes) :
			     concat(names[attr->type][index], modes, NULL);
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return xasprintf("tracepoint-%" PRIu64, config);
	if (attr->type == PERF_TYPE_RAW)
		return xasprintf("r%" PRIx64 "%s", config, modes);
	return xasprintf("pmu-%u/config=%#" PRIx64 "/%s", attr->type, config, modes);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static void set_encoding(struct sep_event *ours, const struct perfdata_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	ours->config = attr->config;
	ours->config1 = attr->config1;
	if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	    is_software(attr, PERF_COUNT_SW_TASK_CLOCK) || event->is_offcpu) {
		ours->kind = SEP_EVENT_CLOCK;
		ours->config = is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
	} else if (attr->type == PERF_TYPE_HARDWARE) {
		ours->kind = SEP_EVENT_GENERIC;
		ours->config = (uint32_t)attr->config;
	} else if (attr->type == PERF_TYPE_RAW) {
		ours->kind = SEP_EVENT_RAW;
	} else if (attr->type == PERF_TYPE_SOFTWARE) {
		ours->kind = TB7_EVENT_SOFTWARE;
	} else if (attr->type == PERF_TYPE_TRACEPOINT) {
		ours->kind = TB7_EVENT_TRACEPOINT;
	}
}

static uint64_t mean_period(const struct perfdata_event *event)
{
	__uint128_t mean;

	if (!event->samples)
		return event->attr.freq ? 1 : event->attr.sample_period ?: 1;
	mean = (event->periods + event->samples / 2) / event->samples;
	return mean ? (uint64_t)MIN(mean, INT64_MAX) : 1;
}

static bool has_stacks(const struct perfdata_event *event)
{
	return strcmp(stacks_of(event->sampler ?: event), "none") != 0;
}

const char *perfdata_events_stacks(const struct perfdata_events *events)
{
	array_for_each(event, &events->all) {
		if ((*event)->samples && has_stacks(*event))
			return stacks_of((*event)->sampler);
	}
	return "none";
}

static struct recorder_event describe(struct perfdata_event *event, bool any_stacks)
{
	const struct perfdata_event *sampler = event->sampler ?: event;
	const struct perf_event_attr *attr = &event->attr;
	struct sep_event ours = {
		.flags = (attr->exclude_user ? 0 : SEP_EVENT_USER) |
			 (attr->exclude_kernel ? 0 : SEP_EVENT_KERNEL),
		.period = mean_period(event),
		.precise = attr->precise_ip,
	};

	set_encoding(&ours, event);
	if (event->samples &&
	    (event->least_period != event->most_period || event->most_period != ours.period))
		ours.flags |= TB7_EVENT_WEIGHTED;
	if (perfdata_event_has_accesses(sampler))
		ours.flags |= SEP_EVENT_MEMORY;
	if (has_all(sampler, PERF_SAMPLE_BRANCH_STACK))
		ours.branches = (uint32_t)sampler->attr.branch_sample_type &
				(2 * SEP_BRANCH_CALL_STACK - 1);
	if (any_stacks && !has_stacks(event))
		ours.flags |= SEP_EVENT_NO_STACK;
	event->name = event->name ?: name_by_encoding(attr);
	return (struct recorder_event){ .name = event->name, .event = ours };
}

int perfdata_events_list(struct perfdata_events *events, struct recorder_event list[TB7_MAX_EVENTS])
{
	bool any_stacks = strcmp(perfdata_events_stacks(events), "none") != 0;
	unsigned int count = 0;

	array_for_each(event, &events->all) {
		if (!(*event)->samples)
			continue;
		if (count == TB7_MAX_EVENTS)
			return -1;
		(*event)->number = (uint16_t)count;
		list[count++] = describe(*event, any_stacks);
	}
	/* A dummy event only carries the records of tasks and mappings. */
	array_for_each(event, &events->all) {
		if (!(*event)->samples && count < TB7_MAX_EVENTS &&
		    !is_software(&(*event)->attr, PERF_COUNT_SW_DUMMY))
			list[count++] = describe(*event, any_stacks);
	}
	return (int)count;
}
