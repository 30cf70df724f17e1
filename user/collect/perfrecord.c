// SPDX-License-Identifier: GPL-2.0
#include "collect/perfrecord.h"

#include <limits.h>

#include "base/util.h"

struct perf_sample {
	struct perf_event_header header;
	uint64_t id;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t nr;
	uint64_t chain[];
};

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

void record_set_path(struct sep_map *map, const char *path)
{
	size_t length = strnlen(path, PATH_MAX - 1), padded = (length + 8) & ~(size_t)7;

	memset(mempcpy(map->path, path, length), 0, padded - length);
	map->head.size = (uint32_t)(sizeof(*map) + padded);
}

uint64_t perf_record_time(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return ((const struct perf_sample *)record)->time;
	/* The others end in the task, the time and the id. */
	return ((const uint64_t *)record)[record->size / sizeof(uint64_t) - 2];
}

uint64_t perf_sample_id(const struct perf_event_header *record)
{
	return ((const struct perf_sample *)record)->id;
}

static void convert_chain(const struct perf_sample *theirs, unsigned int max_stack,
			  struct sep_sample *sample)
{
	bool in_user = false;
	unsigned int seen = 0;

	for (uint64_t i = 0; i < theirs->nr; i++) {
		uint64_t address = theirs->chain[i];

		if (address >= PERF_CONTEXT_MAX) {
			in_user = address == PERF_CONTEXT_USER;
			continue;
		}
		/* perf begins with the sampled address itself. */
		if (!seen++ || sample->nr_kernel + sample->nr_user == SEP_MAX_FRAMES)
			continue;
		sample->frames[sample->nr_kernel + sample->nr_user] = address;
		*(in_user ? &sample->nr_user : &sample->nr_kernel) += 1;
	}
	if (seen >= max_stack)
		sample->head.flags |= SEP_SAMPLE_CUT;
	sample->head.size += (uint32_t)((sample->nr_kernel + sample->nr_user) * sizeof(uint64_t));
}

static void convert_sample(const struct perf_sample *theirs, unsigned int max_stack,
			   struct sep_sample *sample)
{
	unsigned int mode = theirs->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint16_t flags = mode == PERF_RECORD_MISC_USER ? 0 : SEP_SAMPLE_KERNEL;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		flags |= SEP_SAMPLE_GUEST;
	if (!theirs->pid)
		flags |= SEP_SAMPLE_IDLE;
	*sample = (struct sep_sample){
		.head = { SEP_RECORD_SAMPLE, flags, sizeof(*sample), theirs->time, theirs->pid,
			  theirs->tid },
		.ip = theirs->ip,
	};
	if (max_stack && theirs->pid)
		convert_chain(theirs, max_stack, sample);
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
	record_set_path(map, strcmp(theirs->path, "//anon") ? theirs->path : "");
}

bool perf_record_convert(const struct perf_event_header *record, unsigned int max_stack,
			 union record_space *out)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		convert_sample((const void *)record, max_stack, &out->sample);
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
