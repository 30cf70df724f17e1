// SPDX-License-Identifier: GPL-2.0
#include "collect/setup.h"

#include <stdlib.h>

#include "base/util.h"
#include "events/cores.h"

struct recorder *setup_recorder(int fd, struct source *source, const struct request *request,
				uint64_t start_time, struct error *err)
{
	struct recorder_event events[SEP_MAX_EVENTS];
	struct recorder *recorder;
	unsigned int *cpus = xmalloc(cpus_count(&request->cpus) * sizeof(*cpus));
	struct recorder_setup setup = {
		.engine = source->engine,
		.engine_reason = source->reason,
		.events = events,
		.nr_events = source->events.count,
		.cpus = cpus,
		.core_of = core_of_cpu,
		.stacks = stacks_name(request->stacks),
		.analysis = request->analysis,
		.target_cgroup = request->cgroup,
		.unnamed = request->unnamed,
		.no_lines = request->delivery.live,
		.search_dirs = request->search_dirs,
		.command = request->command,
		.target_pid = (uint32_t)pids_first(&source->targets),
		.start_time = start_time,
		.kernel_symbol = source->kernel_symbol,
		.context = source,
	};

	for (unsigned int i = 0; i < source->events.count; i++) {
		const struct event *event = &source->events.events[i];

		events[i] = (struct recorder_event){ event->name, event->spec };
		if (event->counted_only)
			events[i].event.period = 0;
	}
	for_each_cpu(cpu, &request->cpus)
		cpus[setup.nr_cpus++] = cpu;
	recorder = recorder_open(fd, &setup, err);
	free(cpus);
	return recorder;
}
