// SPDX-License-Identifier: GPL-2.0
#include "collect/needs.h"

#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/perfevent.h"

#define ANY_THREAD	(1U << 21)
#define LOAD_LATENCY	0x01cd
/* Samples then move across a tick of the same length in about 62 steps, and never repeat. */
#define DETUNING_PPM	16180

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

static void limit_precision(struct sep_event *spec, long most)
{
	if (most > 0 && spec->precise > most)
		spec->precise = (uint8_t)most;
}

void needs_trim(struct event_list *events)
{
	long most = read_number(PERF_PMUS "cpu/caps/max_precise",
				read_number(PERF_PMUS "cpu_core/caps/max_precise", 0));

	for (unsigned int i = 0; i < events->count; i++) {
		limit_precision(&events->events[i].spec, most);
		for (unsigned int alias = 0; alias < events->events[i].nr_aliases; alias++)
			limit_precision(&events->events[i].aliases[alias], most);
	}
}

void needs_detune(struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++) {
		struct event *event = &events->events[i];
		struct sep_event *spec;

		if (!event->from_frequency || !event->spec.precise ||
		    event->spec.flags & SEP_EVENT_NO_JITTER)
			continue;
		event_for_each_encoding(spec, event)
			spec->period += spec->period * DETUNING_PPM / 1000000;
	}
}

bool needs_group(const struct sep_event *spec)
{
	return spec->flags & SEP_EVENT_MEMORY && (uint16_t)spec->config == LOAD_LATENCY &&
	       (!access(PERF_PMUS "cpu/events/mem-loads-aux", F_OK) ||
		!access(PERF_PMUS "cpu_core/events/mem-loads-aux", F_OK));
}

/* The shared engine can do without the source, so that is a need only where it can be met. */
static bool wants_group(const struct request *request, const struct sep_event *spec)
{
	struct perf_rights rights;
	struct error unused;

	return request->engine == ENGINE_AUTO && needs_group(spec) &&
	       !perf_find_rights(&rights, &unused) && rights.all_tasks;
}

/* The driver can do without its probes, so that too is a need only where it can be met. */
static bool misses_children(const struct request *request, const struct sep_info *info)
{
	const uint64_t probes = SEP_FEATURE_TARGETS | SEP_FEATURE_MAPS;
	struct perf_rights rights;
	struct error unused;

	return request->engine == ENGINE_AUTO && (info->features & probes) != probes &&
	       !perf_find_rights(&rights, &unused) && rights.kernel;
}

int needs_system_call(const struct request *request, const struct pids *targets,
		      const struct sep_info *info, struct error *err)
{
	for (unsigned int i = 0; i < request->events.count; i++) {
		const struct event *event = &request->events.events[i];

		if (event->spec.kind == SEP_EVENT_RAW && event->spec.config & ANY_THREAD)
			return error_set(err, STATUS_FAILED,
					 "%s counts for both threads of a core, which only perf's system call offers.",
					 quoted(event->name));
		if (wants_group(request, &event->spec))
			return error_set(err, STATUS_FAILED,
					 "on this CPU only perf's system call gives the source of a load.");
	}
	if (request->stacks == STACKS_LBR)
		return error_set(err, STATUS_FAILED,
				 "only perf's system call keeps each task's branch call stack.");
	if (request->counting && (targets->count || request->cgroup))
		return error_set(err, STATUS_FAILED,
				 "the driver counts for whole CPUs, and only perf's system call for a target alone.");
	if (targets->count && info->abi && misses_children(request, info))
		return error_set(err, STATUS_FAILED,
				 "on this kernel the driver sees a target's children and mappings late.");
	if (request->cgroup && info->abi && !(info->features & SEP_FEATURE_CGROUPS))
		return error_set(err, STATUS_FAILED, "on this kernel the driver cannot follow cgroups.");
	return 0;
}
