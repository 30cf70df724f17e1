/* SPDX-License-Identifier: GPL-2.0 */
/* The events of a recording, and the IDs by which its records refer to them. */
#ifndef SEP_IMPORT_EVENTS_H
#define SEP_IMPORT_EVENTS_H

#include "base/idmap.h"
#include "import/perf_format.h"
#include "record/recorder.h"

#define PERFDATA_MAX_EVENTS	65536
#define PERFDATA_MAX_IDS	(4U << 20)

struct perfdata_event {
	struct perf_event_attr attr;
	char *name;			/* NULL until the file gives it */
	bool is_offcpu;			/* of perf record --off-cpu */

	/* Of its samples, which may be those of its group's leader. */
	uint64_t samples, least_period, most_period;
	__uint128_t periods;
	const struct perfdata_event *sampler;

	uint16_t number;		/* in the result, if it has samples */
};

struct perfdata_events {
	ARRAY(struct perfdata_event *) all;
	struct idmap ids;

	ARRAY(struct perfdata_event *) by_id;	/* by number in @ids */
	size_t nr_ids;				/* with repeats */
	bool too_many;
};

/* @attr is of any version. @ids are 8 bytes each. */
void perfdata_events_add(struct perfdata_events *events, struct bytes attr, struct bytes ids);
void perfdata_events_free(struct perfdata_events *events);

/* NULL if there is none. */
struct perfdata_event *perfdata_event_of_id(const struct perfdata_events *events, uint64_t id);
/* Likewise. For a record other than a sample, it is the event whose layout that follows. */
struct perfdata_event *perfdata_event_of(const struct perfdata_events *events,
					 const struct perfdata_record *record);

/* Takes over @name. @event may be NULL. */
void perfdata_event_set_name(struct perfdata_event *event, char *name);

/* As in a result's run: "none", "fp", "dwarf" or "lbr". The first that has any decides. */
const char *perfdata_events_stacks(const struct perfdata_events *events);
bool perfdata_event_has_accesses(const struct perfdata_event *event);

/*
 * Numbers the events, those with samples first, and describes them in @list. Returns their count,
 * or -1 if too many have samples.
 */
int perfdata_events_list(struct perfdata_events *events,
			 struct recorder_event list[TB7_MAX_EVENTS]);

#endif
