/* SPDX-License-Identifier: GPL-2.0 */
/* What the BPF program and the collector share, besides the table of rules. */
#ifndef SEP_SOURCE_BPF_RECORD_H
#define SEP_SOURCE_BPF_RECORD_H

#include "walk/script_table.h"

/* Constant once the program is loaded. */
struct walk_settings {
	__u32 mode;		/* an enum sep_script_mode, for the events that have stacks */
	__u32 has_leaves;	/* and some have none */
	__u32 max_script_frames;
	__u32 stack_size;	/* the most to copy */
	__u32 has_target;	/* a CPU's own events are wanted only for tasks that have theirs */
	__u32 has_cgroup;	/* only the tasks in one cgroup are wanted */
	__u32 can_cast;		/* there is bpf_rdonly_cast() */
};

struct walk_scripts {
	struct sep_script_table table;
	__u64 nr_failures;	/* to write a record */
	__u64 is_tracing;	/* a tracepoint runs its program even while its events are off */
};

/* As config2: the collector drops its own samples of this event, so they need no walk. */
#define WALK_SKIP_OWNER 1

/* Each CPU has one event to write to for each buffer that samples go to. */
enum walk_output { WALK_OUTPUT_SAMPLES, WALK_OUTPUT_MIXED, NR_WALK_OUTPUTS };

/* perf's records have a size of 16 bits, and it puts 40 bytes of its own first. */
#define WALK_MAX_RECORD (65528 - 40)

/*
 * The user stack of the sample that comes next in the buffer, as the data of PERF_SAMPLE_RAW. What
 * is in @words is laid out as the end of a struct sep_sample, from its user frames on. Unless
 * stacks are walked by rules, only the samples of a runtime have a record.
 */
struct walk_record {
	__u32 size;		/* of the rest; perf writes this */
	__u16 flags;		/* SEP_SAMPLE_WALKED, _CUT, _SCRIPTS, _MISS and _STACK */
	__u16 nr_frames;
	__u32 nr_dropped;	/* samples of this event, since its last: see dropped.h */
	__u32 is_traced;	/* it is for a tracepoint's sample */
	__u64 words[];
};

#endif
