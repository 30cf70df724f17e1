// SPDX-License-Identifier: GPL-2.0
#include "import/feed.h"

#include <limits.h>
#include <sys/param.h>

#include "import/perf_maps.h"
#include "import/sample.h"
#include "source/perf/decode.h"

/* A chunk of so many samples stays in the CPU's cache as it is written, and as it is read. */
#define FLUSH_RECORDS	4096
/* The recorder keeps them in a list. */
#define MAX_KSYMBOLS	32768

struct feed {
	struct perfdata_survey *survey;
	const struct recorder_event *events;
	struct recorder *recorder;
	struct perfdata_counters counters;
	bool needs_data_maps;
	uint64_t nr_records, nr_ksymbols;
	uint64_t time;
	void *room;	/* for one record */
};

static void add_task(struct feed *feed, uint16_t type, struct sep_task *task)
{
	task->head.type = type;
	task->head.size = sizeof(*task);
	task->head.time = feed->time;
	recorder_add(feed->recorder, 0, &task->head);
}

static void feed_sample(struct feed *feed, const struct perfdata_timed *timed)
{
	struct perfdata_survey *survey = feed->survey;
	struct sep_sample *ours = feed->room;
	struct perfdata_sample theirs;
	struct perfdata_share share;

	if (!perfdata_parse_sample(&timed->record, timed->event, &theirs))
		return;
	if (theirs.cgroup)
		add_task(feed, SEP_RECORD_CGROUP, &(struct sep_task){
			.head = { .pid = theirs.pid, .tid = theirs.tid },
			.cgroup = theirs.cgroup });
	theirs.time = feed->time;
	perfdata_sample_convert(&theirs, &survey->chains, ours);
	while (perfdata_next_share(&survey->header.events, &feed->counters, &theirs, &share)) {
		ours->event = share.event->number;
		if (!(feed->events[ours->event].event.flags & TB7_EVENT_WEIGHTED))
			share.period = 0;
		if (share.event->samples)
			recorder_add_weighted(feed->recorder, theirs.cpu, ours, share.period);
	}
}

static void feed_mmap(struct feed *feed, const struct perfdata_timed *timed)
{
	struct perfdata_binaries *binaries = &feed->survey->binaries;
	struct sep_map *ours = feed->room;
	struct perfdata_mmap map;

	if (!perfdata_parse_mmap(&timed->record, &map) || map.mode != PERF_RECORD_MISC_USER ||
	    (map.is_data && !feed->needs_data_maps))
		return;
	*ours = (struct sep_map){
		.head = { SEP_RECORD_MAP, map.is_data ? SEP_MAP_DATA : 0, 0, feed->time, map.pid,
			  map.tid },
		.start = map.start,
		.length = map.length,
		.offset = map.offset,
	};
	if (!map.is_data && perfdata_has_perf_map(binaries, &map)) {
		map.file.path = JIT_PATH;
		ours->inode = map.pid;
	} else if (!map.is_data) {
		ours->inode = perfdata_binaries_note(binaries, &map, timed->time);
	}
	record_set_path(ours, map.file.path);
	recorder_add(feed->recorder, 0, &ours->head);
}

static void feed_comm(struct feed *feed, const struct perfdata_record *record)
{
	bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	struct bytes rest = record->body;
	struct sep_task task = {};
	const char *name;

	task.head.pid = take_u32(&rest);
	task.head.tid = take_u32(&rest);
	name = bytes_text(rest, 0);
	if (!name)
		return;
	memcpy(task.comm, name, strnlen(name, sizeof(task.comm)));
	add_task(feed, is_exec ? SEP_RECORD_EXEC : SEP_RECORD_NAME, &task);
}

static void feed_fork_or_exit(struct feed *feed, const struct perfdata_record *record)
{
	struct bytes rest = record->body;
	struct sep_task task = {};

	task.head.pid = take_u32(&rest);
	task.parent_pid = take_u32(&rest);
	task.head.tid = take_u32(&rest);
	task.parent_tid = take_u32(&rest);
	if (!rest.at)
		return;
	if (record->type == PERF_RECORD_EXIT) {
		/* The samples of --off-cpu come last, and still need their tasks. */
		if (!feed->survey->has_offcpu)
			add_task(feed, SEP_RECORD_EXIT, &task);
		return;
	}
	add_task(feed, SEP_RECORD_FORK, &task);
	/* perf made this one up for a process that it found, which has mappings of its own. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC && task.head.pid == task.head.tid)
		add_task(feed, SEP_RECORD_EXEC, &task);
}

static void feed_ksymbol(struct feed *feed, const struct perfdata_record *record)
{
	struct sep_code *code = feed->room;
	struct bytes rest = record->body;
	const char *name;
	size_t length;

	*code = (struct sep_code){ .head = { .type = SEP_RECORD_CODE, .time = feed->time } };
	code->start = take_u64(&rest);
	code->length = take_u32(&rest);
	if (take_u32(&rest) >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		code->head.flags = SEP_CODE_GONE;
	name = bytes_text(rest, 0);
	if (!name || (!code->head.flags && ++feed->nr_ksymbols > MAX_KSYMBOLS))
		return;
	length = strlen(name) + 1;
	memcpy(code->name, name, length);
	code->head.size = (uint32_t)(sizeof(*code) + length);
	recorder_add(feed->recorder, 0, &code->head);
}

static void feed_record(void *context, const struct perfdata_timed *timed)
{
	struct feed *feed = context;
	struct error later;

	feed->time = MAX(MIN(timed->time, feed->survey->end_time), feed->survey->start_time);
	switch (timed->record.type) {
	case PERF_RECORD_SAMPLE:
		feed_sample(feed, timed);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		feed_mmap(feed, timed);
		break;
	case PERF_RECORD_COMM:
		feed_comm(feed, &timed->record);
		break;
	case PERF_RECORD_KSYMBOL:
		feed_ksymbol(feed, &timed->record);
		break;
	default:
		feed_fork_or_exit(feed, &timed->record);
	}
	if (++feed->nr_records % FLUSH_RECORDS == 0)
		recorder_flush(feed->recorder, feed->time, &later);
}

void perfdata_feed(struct perfdata_survey *survey, const struct recorder_event *events,
		   size_t nr_events, struct recorder *recorder)
{
	struct feed feed = { survey, events, recorder, .room = xmalloc(PERFDATA_SAMPLE_ROOM) };

	for (size_t i = 0; i < nr_events; i++)
		feed.needs_data_maps |= !!(events[i].event.flags & SEP_EVENT_MEMORY);
	perfdata_in_order(&survey->parts, &survey->header.events, feed_record, &feed);
	perfdata_counters_free(&feed.counters);
	free(feed.room);
}
