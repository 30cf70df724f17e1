/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a recording's records in order of time. perf copies each CPU's buffer in turn, so a file is
 * a series of ordered runs, and these are merged.
 */
#ifndef SEP_IMPORT_ORDER_H
#define SEP_IMPORT_ORDER_H

#include "import/events.h"

/* One file's records, and for each of their batches the earliest time in it. */
struct perfdata_part {
	struct bytes records;

	ARRAY(uint64_t) earliest;
};

TAGGED_ARRAY(perfdata_parts, struct perfdata_part);

/* Whether the meaning of such a record depends on those before it. */
static inline bool perfdata_is_ordered(uint32_t type)
{
	return type == PERF_RECORD_SAMPLE || type == PERF_RECORD_MMAP ||
	       type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM || type == PERF_RECORD_FORK ||
	       type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL;
}

struct perfdata_timed {
	struct perfdata_record record;
	struct perfdata_event *event;
	uint64_t time;
};

typedef void perfdata_visit_fn(void *context, const struct perfdata_timed *timed);

/* Visits each such record that has an event. It uses up the times in @parts. */
void perfdata_in_order(struct perfdata_parts *parts, const struct perfdata_events *events,
		       perfdata_visit_fn *visit, void *context);

#endif
