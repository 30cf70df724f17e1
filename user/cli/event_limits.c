// SPDX-License-Identifier: GPL-2.0
#include "cli/event_limits.h"

#include "base/text.h"

#define MODES (SEP_EVENT_USER | SEP_EVENT_KERNEL)

static int keep_mode(struct event_list *list, uint32_t mode, const char *option, struct error *err)
{
	for (struct event *event = list->events; event < list->events + list->count; event++) {
		struct sep_event *spec;

		/* A thread leaves its CPU in the kernel, whatever code it waits for. */
		if (event->spec.kind == SEP_EVENT_SWITCH)
			continue;
		if (!(event->spec.flags & mode) && event->of_metric) {
			events_remove(list, (unsigned int)(event-- - list->events));
			continue;
		}
		if (!(event->spec.flags & mode))
			return error_set(err, STATUS_USAGE,
					 "with -%s, %s would count in neither user nor kernel mode. Leave out the one or its modifier.",
					 option, quoted(event->name));
		event_for_each_encoding(spec, event)
			spec->flags &= ~MODES | mode;
	}
	return 0;
}

int limit_events(const struct options *options, struct request *request, struct error *err)
{
	const char *user = options->names[OPT_ALL_USER], *kernel = options->names[OPT_ALL_KERNEL];
	uint32_t mode = user ? SEP_EVENT_USER : SEP_EVENT_KERNEL;

	if (options->names[OPT_NO_PMU] && !request->fallback.count)
		return error_set(err, STATUS_USAGE,
				 "%s needs the PMU, so it cannot be sampled by the clock. Leave out -no-pmu, or the knob sampling-mode=sw.",
				 quoted(options->events ?: request->analysis));
	if (options->names[OPT_NO_PMU])
		request->events = request->fallback;
	if (user && kernel)
		return error_set(err, STATUS_USAGE, "-%s and -%s contradict each other. Give one.",
				 user, kernel);
	if (!user && !kernel)
		return 0;
	return keep_mode(&request->events, mode, user ?: kernel, err) ?:
	       keep_mode(&request->fallback, mode, user ?: kernel, err);
}
