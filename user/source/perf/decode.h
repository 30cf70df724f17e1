/* SPDX-License-Identifier: GPL-2.0 */
/* Converts perf's records and samples to the driver's. */
#ifndef SEP_SOURCE_PERF_DECODE_H
#define SEP_SOURCE_PERF_DECODE_H

#include <linux/perf_event.h>

#include "base/util.h"
#include "source/bpf/record.h"

/* Every event is opened with these and with sample_id_all, and may add others. */
#define PERF_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

#define PERF_COPY_FIELDS ((uint64_t)PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#define PERF_MAX_STACK 65528U

union record_space {
	struct sep_record head;
	struct sep_sample sample;
	struct sep_task task;
	struct sep_map map;
	struct sep_code code;
	struct walk_record walk;
	/* No record of perf's is larger, and ours add little but a call chain to one. */
	char room[UINT16_MAX + 4096];
};

/* What every sample begins with. */
struct perf_sample {
	struct perf_event_header header;
	uint64_t id;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t rest[];
};

/* How to read the rest of an event's samples. */
struct perf_layout {
	uint64_t sample_type;
	unsigned int max_stack;	/* the depth at which call chains are cut */
	bool has_program;	/* a record of the BPF program's can come before a sample */
	bool walked;		/* one always does, and gives the user stack */
	bool calls;		/* the branches are the user's call stack; without any, it is cut */
	unsigned int most_calls;	/* with this many, the oldest may be missing */
};

/* The kernel's sched_waking tracepoint, which tells who wakes whom. */
struct perf_waking {
	uint64_t id;		/* 0 if it cannot be had */
	unsigned int pid_offset;
};

/* Also sets the record's size. @map is in a union record_space. */
void record_set_path(struct sep_map *map, const char *path);

/* Where in a record its time is. This reads only the header. */
size_t perf_record_time_offset(const struct perf_event_header *record);
uint64_t perf_record_time(const struct perf_event_header *record);

/* For the records of tasks, mappings and kernel code. False for any other. */
bool perf_record_convert(const struct perf_event_header *record, union record_space *out);

/* A PERF_RECORD_SWITCH or its CPU_WIDE form: a RUN record, or the head of an off-CPU sample. */
struct sep_record perf_record_switch(const struct perf_event_header *record);

/* The sample's event is left to the caller. @walk is NULL if there is none, or it was lost. */
void perf_sample_convert(const struct perf_sample *theirs, const struct perf_layout *layout,
			 const struct walk_record *walk, union record_space *out);

/* 0 if the layout has none. */
uint64_t perf_sample_cgroup(const struct perf_sample *theirs, const struct perf_layout *layout);

/* @theirs has PERF_FIELDS and PERF_SAMPLE_RAW. */
bool perf_waking_convert(const struct perf_waking *waking, const struct perf_sample *theirs,
			 struct sep_task *task);

#endif


