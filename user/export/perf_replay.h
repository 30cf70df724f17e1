/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile as perf would have recorded it: samples in order of time, each after the
 * task and the mappings that it needs.
 */
#ifndef SEP_EXPORT_PERF_REPLAY_H
#define SEP_EXPORT_PERF_REPLAY_H

#include "profile/stack.h"

struct replay_frame {
	uint64_t address;	/* of a caller, its return address */
	uint32_t location;
};

struct replay_branch {
	struct replay_frame from, to;
	uint16_t flags, cycles;
};

/* These limits keep a sample within the size of one perf record. */
#define REPLAY_MAX_FRAMES	4096
#define REPLAY_MAX_BRANCHES	1024

struct replay_sample {
	const struct tb7_sample *row;
	const struct profile_thread *thread;
	const struct tb7_process *process;
	uint64_t time, period;			/* the time is in nanoseconds */
	int cpu;				/* -1 if it was not recorded */

	ARRAY(struct replay_frame) frames;	/* its own, then its callers' */
	ARRAY(struct replay_branch) branches;	/* the latest first */
};

/* Each is given the sample that is about to come. The first two can be NULL. */
struct replay_ops {
	/* Task @tid is new. If it is the main thread, the process has no mappings yet. */
	void (*fork)(void *context, const struct replay_sample *sample, uint32_t tid);
	void (*name)(void *context, const struct replay_sample *sample, uint32_t tid,
		     const char *name);
	/* It replaces whatever it overlaps. */
	void (*map)(void *context, const struct replay_sample *sample,
		    const struct tb7_mapping *mapping);
	void (*sample)(void *context, const struct replay_sample *sample);
	/* For a reader that cannot tell processes apart: a file keeps its first load address. */
	bool one_space;
};

int replay_run(struct profile *profile, const struct replay_ops *ops, void *context,
	       struct error *err);

/*
 * A script function has no address, so it is given one that no process can have. Each script has a
 * mapping, and its functions lie at these offsets in it.
 */
#define REPLAY_SCRIPT_SIZE	16

static inline uint64_t replay_script_offset(uint32_t function)
{
	return (function + UINT64_C(1)) * REPLAY_SCRIPT_SIZE;
}

/* What perf calls the module in a mapping. */
const char *replay_module_name(const struct tb7_module *module);

#endif
