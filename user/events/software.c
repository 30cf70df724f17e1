// SPDX-License-Identifier: GPL-2.0
#include "events/software.h"

#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "sys/tracefs.h"

/* System calls have the caller's registers. The others are the usual groups of uprobes. */
#define USER_TRACEPOINTS "@(syscalls|uprobes|probe_*|sdt_*):*"

const struct software_event software_events[] = {
	{ { EVENTS_CLOCK }, SEP_EVENT_CLOCK, PERF_COUNT_SW_CPU_CLOCK,
	  "Nanoseconds on a CPU, by a timer. It needs no PMU." },
	{ { EVENTS_TASK_CLOCK }, SEP_EVENT_CLOCK, PERF_COUNT_SW_TASK_CLOCK,
	  "Nanoseconds that the target's threads ran. It is sampled as cpu-clock is." },
	{ { "page-faults", "faults" }, TB7_EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
	  "Page faults of any kind." },
	{ { "minor-faults" }, TB7_EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN,
	  "Page faults that were served from memory." },
	{ { "major-faults" }, TB7_EVENT_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
	  "Page faults that waited for a file or for swap." },
	{ { "context-switches", "cs" }, TB7_EVENT_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES,
	  "Times that a thread left its CPU, to wait or because it was preempted." },
	{ { "cpu-migrations", "migrations" }, TB7_EVENT_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS,
	  "Times that a thread went on running on another CPU." },
	{}
};

const struct software_event *software_find(const char *name)
{
	for (const struct software_event *event = software_events; event->names[0]; event++)
		for (size_t i = 0; i < ARRAY_SIZE(event->names) && event->names[i]; i++)
			if (!strcasecmp(event->names[i], name))
				return event;
	return NULL;
}

/* Each occurrence is a sample, since their rates have nothing in common and a rare one matters. */
void software_set(struct event *event, const struct software_event *software)
{
	snprintf(event->name, sizeof(event->name), "%s", software->names[0]);
	event->spec.kind = software->kind;
	event->spec.config = software->config;
	event->spec.period = software->kind != SEP_EVENT_CLOCK;
}

int tracepoint_set(struct event *event, int tracefs, const char *name, struct error *err)
{
	char text[32];
	int length = tracefs_read(tracefs, name, "id", text, sizeof(text));
	uint64_t id;

	if (length < 0 || !parse_u64(text, &id))
		return error_set(err, status_of_errno(-length),
				 "cannot read the id of the tracepoint %s: %s. It needs root, on a kernel that is not locked down.",
				 quoted(name), length < 0 ? strerror(-length) : "it is no number");
	software_set(event, &(struct software_event){
		.names = { name }, .kind = TB7_EVENT_TRACEPOINT, .config = (uint32_t)id,
	});
	return 0;
}

bool event_is_of_kernel(const struct event *event)
{
	if (event->spec.kind == TB7_EVENT_TRACEPOINT)
		return fnmatch(USER_TRACEPOINTS, event->name, FNM_EXTMATCH);
	return event->spec.kind == TB7_EVENT_SOFTWARE &&
	       (event->spec.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		event->spec.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}
