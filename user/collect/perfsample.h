/* SPDX-License-Identifier: GPL-2.0 */
/* perf's samples, turned into the driver's. */
#ifndef SEP_COLLECT_PERFSAMPLE_H
#define SEP_COLLECT_PERFSAMPLE_H

#include "collect/perfrecord.h"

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
	bool calls;		/* the branches are the user's call stack */
	unsigned int most_calls;	/* as many, or more, and the oldest may be missing */
};

/* The sample's event is left to the caller. */
void perf_sample_convert(const struct perf_sample *theirs, const struct perf_layout *layout,
			 union record_space *out);

/* 0 if the layout has none. */
uint64_t perf_sample_cgroup(const struct perf_sample *theirs, const struct perf_layout *layout);

#endif
