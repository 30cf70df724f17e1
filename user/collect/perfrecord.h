/* SPDX-License-Identifier: GPL-2.0 */
/* perf's records, turned into the driver's. */
#ifndef SEP_COLLECT_PERFRECORD_H
#define SEP_COLLECT_PERFRECORD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "uapi/sepdrv.h"

/* Every event is opened with these and with sample_id_all, and may add a call chain. */
#define PERF_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

union record_space {
	struct sep_record head;
	struct sep_sample sample;
	struct sep_task task;
	struct sep_map map;
	char room[sizeof(struct sep_sample) + SEP_MAX_FRAMES * sizeof(uint64_t)];
};

/* Also sets the record's size. @map is in a union record_space. */
void record_set_path(struct sep_map *map, const char *path);

uint64_t perf_record_time(const struct perf_event_header *record);
uint64_t perf_sample_id(const struct perf_event_header *record);

/*
 * False for a record that has no counterpart. A sample's event is left to the
 * caller. @max_stack is the depth at which chains are cut, or 0 if there are none.
 */
bool perf_record_convert(const struct perf_event_header *record, unsigned int max_stack,
			 union record_space *out);

#endif
