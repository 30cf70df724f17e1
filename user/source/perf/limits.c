// SPDX-License-Identifier: GPL-2.0
#include "source/perf/limits.h"

#include <sys/param.h>

#include "events/software.h"

/* Whether these rights would make its count 0, whatever the target does. */
static bool is_hidden(const struct event *event, const struct perf_rights *rights)
{
	return !rights->kernel && event->spec.flags & SEP_EVENT_KERNEL &&
	       (!(event->spec.flags & SEP_EVENT_USER) || event_is_of_kernel(event));
}

int perf_limits_check(struct selection *sel, const struct event_list *events, struct error *err)
{
	for (unsigned int i = 0; i < events->count; i++) {
		const struct event *event = &events->events[i];

		if (event->optional || !is_hidden(event, &sel->rights))
			continue;
		memset(sel->blamed, true, sizeof(sel->blamed));
		if (event_is_of_kernel(event))
			return error_set(err, STATUS_DENIED,
					 "%s occurs in kernel code, which you may not observe: %s. Use sudo, or have root set kernel.perf_event_paranoid to 1 or less.",
					 quoted(event->name), sel->rights.limit);
		return error_set(err, STATUS_DENIED,
				 "%s is for kernel code alone, which you may not sample: %s. Use sudo, or drop :OS= or :k.",
				 quoted(event->name), sel->rights.limit);
	}
	return 0;
}

void perf_limits_leave_out(struct source *source, const struct perf_rights *rights)
{
	char __autofree *names = NULL;

	for (unsigned int i = 0; i < source->events.count;) {
		if (is_hidden(&source->events.events[i], rights)) {
			text_append(&names, " and ", "%s", source->events.events[i].name);
			events_remove(&source->events, i);
		} else {
			i++;
		}
	}
	if (names)
		source_notice(source, "no_kernel",
			      "kernel code is not counted, so %s are left out: %s. sudo gives them.",
			      names, rights->limit);
}

void perf_limits_notice(struct source *source, const struct perf_plan *plan,
			const struct request *request)
{
	if (!source->targets.count && !request->cgroup && !plan->rights.all_tasks)
		source_notice(source, "own_processes",
			      "only your own processes are sampled, not the whole system: %s.",
			      plan->rights.limit);
	if (!plan->rights.kernel)
		source_notice(source, "no_kernel", "kernel code is not %s: %s.",
			      request->counting ? "counted" : "sampled", plan->rights.limit);
	if (plan->stack_size < (MIN(request->stack_size, PERF_MAX_STACK) & ~1023U))
		source_notice(source, "short_stacks",
			      "only %uK of each stack is copied, for want of locked memory. Raise 'ulimit -l'.",
			      plan->stack_size >> 10);
	else if (request->stack_size > PERF_MAX_STACK + sizeof(uint64_t))
		source_notice(source, "short_stacks",
			      "only 64K of each stack is copied: more needs the driver.");
	if (plan->wait_event >= 0 && !plan->waking.id)
		source_notice(source, "no_wakers",
			      "waits have no %swaker, and time on a run queue is unknown: that needs the driver, or root outside a container.",
			      plan->rights.kernel ? "" : "stack and no ");
	if (request->cgroup && plan->of_threads)
		source_notice(source, "cgroup_joins",
			      "the cgroup's present tasks and their children are followed, but none that joins it later.");
	else if (source->needs_snapshots)
		source_notice(source, "cgroup_joins",
			      "perf may not know tasks' cgroups here, so a move into or out of one can be seen up to half a second late. The driver sees it at once.");
}
