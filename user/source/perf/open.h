/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(): what it allows here, and why it refuses. */
#ifndef SEP_SOURCE_PERF_OPEN_H
#define SEP_SOURCE_PERF_OPEN_H

#include <linux/perf_event.h>

#include "events/x86_platform.h"
#include "source/request.h"

/* PERF_FORMAT_LOST, from Linux 6.0. */
#define PERF_READ_LOST (1U << 4)

struct perf_rights {
	bool kernel;		/* may sample kernel code */
	bool all_tasks;		/* may sample a whole CPU */
	bool counts_lost;	/* has PERF_READ_LOST */
	bool host_only;		/* KVM hands the PMU to guests: events must leave those out */
	char limit[160];	/* what withholds the rest, for a message */
};

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader);
bool perf_opens(const struct perf_event_attr *attr, pid_t tid, int cpu);

/* A disabled event with the fields that perf_record_convert() expects. NULL: a dummy. */
struct perf_event_attr perf_attr(const struct sep_event *event, const struct perf_rights *rights);

/* Fails if nothing at all may be sampled. */
int perf_find_rights(struct perf_rights *rights, struct error *err);

/* Proves that counters can be had and count, and for @sampling interrupt. STATUS_BUSY: taken. */
int perf_check_hardware(const struct perf_rights *rights, bool sampling, struct error *err);

/* Explains the errno of a failed perf_open(), and keeps it. */
int perf_explain(const char *event, struct error *err);

#endif
