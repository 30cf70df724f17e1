/* SPDX-License-Identifier: GPL-2.0 */
/* Loads the BPF program that walks user stacks and reads runtimes for perf's events. */
#ifndef SEP_SOURCE_BPF_WALKER_H
#define SEP_SOURCE_BPF_WALKER_H

#include "base/util.h"
#include "source/bpf/record.h"
#include "tb7/format.h"

struct bpf_walker {
	struct bpf_object *object;
	struct ring_buffer *wakeups;
	struct sep_rule_table *rules;	/* NULL but for SEP_MODE_RULES */
	struct walk_scripts *scripts;
	uint64_t nr_failures;		/* as of the last bpf_walker_has_failed() */
	int program, outputs;
	int tracing_program;		/* for tracepoints */
	bool traced[EVENTS_MAX];	/* the events whose tracepoint runs that */
	int anchors[EVENTS_MAX];	/* the perf events that keep it there */
};

struct bpf_walker_setup {
	enum sep_script_mode mode;
	bool has_leaves;	/* some events have no stacks, whatever @mode is */
	uint32_t max_script_frames, stack_size;
	bool has_target;	/* threads have events of their own */
	bool has_tracepoints;
	const char *cgroup;	/* walk only in this one; or NULL */
	unsigned int nr_cpus;
	int epoll;		/* a miss wakes it */
};

struct bpf_obstacle {
	const char *cause;
	const char *remedy;	/* NULL if it is a matter of rights */
};

/* What is known to rule out the program, without the cost of trying it; or NULL. */
const struct bpf_obstacle *bpf_walker_find_obstacle(void);

/* NULL on failure, and @reason is then set to a phrase that is to be freed. */
struct bpf_walker *bpf_walker_open(const struct bpf_walker_setup *setup, char **reason);
void bpf_walker_close(struct bpf_walker *walker);

/* These two return -1 and set errno on failure. @fd is a perf event. */
int bpf_walker_attach(const struct bpf_walker *walker, int fd);
int bpf_walker_set_output(const struct bpf_walker *walker, unsigned int cpu,
			  enum walk_output output, int fd);

/*
 * In place of bpf_walker_attach(), and once for the @event: a tracepoint runs its programs for
 * every task. It takes over @fd, which is any perf event of that tracepoint, or -1. On failure, as
 * for a uprobe, the event's item of @traced stays false.
 */
void bpf_walker_trace(struct bpf_walker *walker, unsigned int event, int fd);
void bpf_walker_set_tracing(struct bpf_walker *walker, bool tracing);

/* Whether it has failed to write a record since the last call. */
bool bpf_walker_has_failed(struct bpf_walker *walker);

/* Comes before each drain. */
void bpf_walker_clear_wakeups(struct bpf_walker *walker);

#endif
