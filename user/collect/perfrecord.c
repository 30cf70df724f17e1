// SPDX-License-Identifier: GPL-2.0
#include "collect/perfrecord.h"

#include <limits.h>

#include "base/util.h"
#include "collect/perfsample.h"

struct perf_task {
	struct perf_event_header header;
	uint32_t pid, parent_pid;
	uint32_t tid, parent_tid;
};

struct perf_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

struct perf_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct perf_ksymbol {
	struct perf_event_header header;
	uint64_t start;
	uint32_t length;
	uint16_t type, flags;
	char name[];
};

/* @place is the array that ends @record. */
static void set_text(struct sep_record *record, char *place, const char *text)
{
	size_t length = strnlen(text, PATH_MAX - 1), padded = (length + 8) & ~(size_t)7;

	memset(mempcpy(place, text, length), 0, padded - length);
	record->size = (uint32_t)(place + padded - (char *)record);
}

void record_set_path(struct sep_map *map, const char *path)
{
	set_text(&map->head, map->path, path);
}

size_t perf_record_time_offset(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return offsetof(struct perf_sample, time);
	/* The others end in the task, the time and the id. */
	return record->size - 2 * sizeof(uint64_t);
}

uint64_t perf_record_time(const struct perf_event_header *record)
{
	return ((const uint64_t *)record)[perf_record_time_offset(record) / sizeof(uint64_t)];
}

struct sep_record perf_record_switch(const struct perf_event_header *record)
{
	const uint32_t *task = (const void *)((const char *)record + record->size - 24);
	struct sep_record head = { SEP_RECORD_RUN, 0, sizeof(head), perf_record_time(record),
				   task[0], task[1] };

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		head.type = SEP_RECORD_SAMPLE;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		head.flags = SEP_SAMPLE_PREEMPTED;
	return head;
}

static void convert_task(const struct perf_task *theirs, uint64_t time, struct sep_task *task)
{
	uint16_t type = theirs->header.type == PERF_RECORD_FORK ? SEP_RECORD_FORK : SEP_RECORD_EXIT;

	*task = (struct sep_task){
		.head = { type, 0, sizeof(*task), time, theirs->pid, theirs->tid },
		.parent_pid = theirs->parent_pid,
		.parent_tid = theirs->parent_tid,
	};
}

static void convert_comm(const struct perf_comm *theirs, uint64_t time, struct sep_task *task)
{
	bool exec = theirs->header.misc & PERF_RECORD_MISC_COMM_EXEC;

	*task = (struct sep_task){
		.head = { exec ? SEP_RECORD_EXEC : SEP_RECORD_NAME, 0, sizeof(*task), time,
			  theirs->pid, theirs->tid },
	};
	memcpy(task->comm, theirs->comm, strnlen(theirs->comm, sizeof(task->comm) - 1));
}

static void convert_map(const struct perf_mmap2 *theirs, uint64_t time, struct sep_map *map)
{
	*map = (struct sep_map){
		.head = { SEP_RECORD_MAP, 0, 0, time, theirs->pid, theirs->tid },
		.start = theirs->start,
		.length = theirs->length,
		.offset = theirs->inode ? theirs->offset : 0,
		.inode = theirs->inode,
		.major = theirs->major,
		.minor = theirs->minor,
		.generation = (uint32_t)theirs->generation,
	};
	if (theirs->header.misc & PERF_RECORD_MISC_MMAP_DATA)
		map->head.flags = SEP_MAP_DATA;
	record_set_path(map, strcmp(theirs->path, "//anon") ? theirs->path : "");
}

static void convert_code(const struct perf_ksymbol *theirs, uint64_t time, struct sep_code *code)
{
	uint16_t flags = theirs->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? SEP_CODE_GONE : 0;

	*code = (struct sep_code){ { SEP_RECORD_CODE, flags, 0, time, 0, 0 }, theirs->start,
				   theirs->length };
	set_text(&code->head, code->name, theirs->name);
}

bool perf_record_convert(const struct perf_event_header *record, union record_space *out)
{
	switch (record->type) {
	case PERF_RECORD_KSYMBOL:
		convert_code((const void *)record, perf_record_time(record), &out->code);
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		convert_task((const void *)record, perf_record_time(record), &out->task);
		return true;
	case PERF_RECORD_COMM:
		convert_comm((const void *)record, perf_record_time(record), &out->task);
		return true;
	case PERF_RECORD_MMAP2:
		convert_map((const void *)record, perf_record_time(record), &out->map);
		return true;
	default:
		return false;
	}
}
