/* SPDX-License-Identifier: GPL-2.0 */
/* Loads the BPF program that walks user stacks for perf's events. */
#ifndef SEP_SOURCE_BPF_WALKER_H
#define SEP_SOURCE_BPF_WALKER_H

#include "base/util.h"
#include "source/bpf/record.h"

struct bpf_walker {
	struct bpf_object *object;
	struct ring_buffer *wakeups;
	struct sep_rule_table *rules;
	int program, outputs;
};

struct bpf_walker_setup {
	uint32_t stack_size;
	bool has_target;	/* threads have events of their own */
	const char *cgroup;	/* walk only in this one; or NULL */
	unsigned int nr_cpus;
	int epoll;		/* a miss wakes it */
};

/* NULL on failure, and @reason is then set to a phrase that is to be freed. */
struct bpf_walker *bpf_walker_open(const struct bpf_walker_setup *setup, char **reason);
void bpf_walker_close(struct bpf_walker *walker);

/* These two return -1 and set errno on failure. @fd is a perf event. */
int bpf_walker_attach(const struct bpf_walker *walker, int fd);
int bpf_walker_set_output(const struct bpf_walker *walker, unsigned int cpu,
			  enum walk_output output, int fd);

/* Comes before each drain. */
void bpf_walker_clear_wakeups(struct bpf_walker *walker);

#endif
