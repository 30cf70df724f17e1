// SPDX-License-Identifier: GPL-2.0
#include "collect/needs.h"

#include "base/text.h"

static const char *need_of(const struct sep_event *spec)
{
	if (spec->precise)
		return "precise sampling";
	if (spec->branches)
		return "the branch records";
	if (spec->config1)
		return "an extra register";
	return spec->pmu_type ? "an encoding for each type of core" : NULL;
}

int needs_perf(const struct event_list *events, bool named, struct error *err)
{
	for (unsigned int i = 0; i < events->count; i++) {
		const struct event *event = &events->events[i];
		const char *need = need_of(&event->spec);

		if (need && !(named && event->optional))
			return error_set(err, STATUS_FAILED,
					 "%s needs %s, which the direct engine leaves to the kernel.%s",
					 quoted(event->name), need,
					 named ? " Use '-engine shared'." : "");
	}
	return 0;
}

int needs_system_call(const struct request *request, pid_t target, const struct sep_info *info,
		      struct error *err)
{
	if (request->stacks == STACKS_LBR)
		return error_set(err, STATUS_FAILED,
				 "only perf's system call keeps each task's branch call stack.");
	if (request->counting && (target || request->cgroup))
		return error_set(err, STATUS_FAILED,
				 "the driver counts for whole CPUs, and only perf's system call for a target alone.");
	if (request->cgroup && info->abi && !(info->features & SEP_FEATURE_CGROUPS))
		return error_set(err, STATUS_FAILED, "on this kernel the driver cannot follow cgroups.");
	return 0;
}
