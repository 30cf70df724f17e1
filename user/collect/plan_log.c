// SPDX-License-Identifier: GPL-2.0
#include "collect/plan_log.h"

#include "base/log.h"

static void log_target(const struct request *request, const struct source *source)
{
	array_for_each(pid, &source->targets)
		log_debug("target: pid %d, with its threads and children", (int)*pid);
	if (request->cgroup)
		log_debug("target: the cgroup %s", request->cgroup);
	else if (!source->targets.count)
		log_debug("target: the whole system");
}

static void log_events(const struct request *request, const struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++) {
		const struct event *event = &events->events[i];

		if (request->counting || event->counted_only)
			log_debug("event %s: config %#llx, counted", event->name,
				  event->spec.config);
		else
			log_debug("event %s: config %#llx, period %llu%s", event->name,
				  event->spec.config, event->spec.period,
				  event->from_frequency ? ", from the frequency" : "");
	}
}

static void log_stacks(const struct request *request, const struct source *source)
{
	if (request->stacks != STACKS_DWARF)
		log_debug("stacks: %s", stacks_name(request->stacks));
	else if (source->rules)
		log_debug("stacks: walked at the sample, and copied only until the rules are known");
	else
		log_debug("stacks: copied, up to %u bytes each: %s", request->stack_size,
			  source->copy_reason ?: "-stacks copy asks for that");
	if (source->scripts)
		log_debug("the frames of Python, Java and Node.js will be read");
	else if (source->script_reason)
		log_debug("no frames of Python, Java or Node.js: %s", source->script_reason);
}

void plan_log(const struct request *request, const struct source *source)
{
	log_target(request, source);
	log_events(request, &source->events);
	if (request->counting)
		return;
	log_debug("a buffer of up to %u KiB on each of %u CPUs",
		  request_ring_size(request, &source->events, source->rules) >> 10,
		  cpumask_count(&request->cpus));
	log_stacks(request, source);
}
