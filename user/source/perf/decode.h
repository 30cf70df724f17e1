/* SPDX-License-Identifier: GPL-2.0 */
/* perf's records, turned into the driver's. */
#ifndef SEP_COLLECT_PERFRECORD_H
#define SEP_COLLECT_PERFRECORD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "uapi/sepdrv.h"

/* Every event is opened with these and with sample_id_all, and may add others. */
#define PERF_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* The general registers and the instruction pointer, by PERF_REG_X86_*. */
#define PERF_USER_REGS	0xff01ffULL
#define PERF_MAX_STACK	65528U

union record_space {
	struct sep_record head;
	struct sep_sample sample;
	struct sep_task task;
	struct sep_map map;
	struct sep_code code;
	/* No record of perf's is larger, and ours add little to one. */
	char room[UINT16_MAX + 1024];
};

/* Also sets the record's size. @map is in a union record_space. */
void record_set_path(struct sep_map *map, const char *path);

/* This needs only the header. */
size_t perf_record_time_offset(const struct perf_event_header *record);
uint64_t perf_record_time(const struct perf_event_header *record);

/* For the records of tasks, mappings and kernel code. False for any other. */
bool perf_record_convert(const struct perf_event_header *record, union record_space *out);

/* A PERF_RECORD_SWITCH or its CPU_WIDE form: a RUN record, or the head of a wait's sample. */
struct sep_record perf_record_switch(const struct perf_event_header *record);

#endif
