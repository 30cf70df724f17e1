/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the fields of the kernel's records. Unlike source/perf/decode, it trusts none of them. */
#ifndef SEP_IMPORT_FIELDS_H
#define SEP_IMPORT_FIELDS_H

#include "import/events.h"

/* A field that the sample lacks is 0 or empty, unless it says otherwise. */
struct perfdata_sample {
	struct perfdata_event *event;
	uint32_t pid, tid;		/* -1 */
	uint32_t cpu;			/* TB7_UNKNOWN_CPU */
	uint16_t mode;			/* PERF_RECORD_MISC_USER and the like */
	uint64_t ip, time, address;
	uint64_t period;		/* the event's */
	uint64_t weight, source, cgroup, regs_abi;
	struct bytes counters;		/* see perfdata_next_share() */
	struct bytes chain, branches, regs, stack;
	bool is_shared_out;
};

/* False if the record is too short for what its @event promises. */
bool perfdata_parse_sample(const struct perfdata_record *record, struct perfdata_event *event,
			   struct perfdata_sample *sample);

/* Of any record of the kernel's. 0 if it has none, as those that perf makes up. */
uint64_t perfdata_time_of(const struct perfdata_record *record, const struct perfdata_event *event);
/* Of one that is no sample. */
uint32_t perfdata_cpu_of(const struct perfdata_record *record, const struct perfdata_event *event);

/* The last reading of each counter. It begins as zeroes. */
struct perfdata_counters {
	struct idmap ids;

	ARRAY(uint64_t) values;
};

void perfdata_counters_free(struct perfdata_counters *counters);

struct perfdata_share {
	struct perfdata_event *event;
	uint64_t period;
};

/*
 * Gives each event that @sample counts for. That is its own, or with leader sampling, as in
 * '{cycles,instructions}:S', each of the group whose counter has moved.
 */
bool perfdata_next_share(const struct perfdata_events *events, struct perfdata_counters *counters,
			 struct perfdata_sample *sample, struct perfdata_share *share);

struct perfdata_mmap {
	uint32_t pid, tid;
	uint64_t start, length, offset;
	struct binary_identity file;	/* only its path, if there is a @build_id */
	struct bytes build_id;
	uint16_t mode;
	bool is_data;
};

bool perfdata_parse_mmap(const struct perfdata_record *record, struct perfdata_mmap *map);

#endif
