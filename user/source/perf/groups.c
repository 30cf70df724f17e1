// SPDX-License-Identifier: GPL-2.0
/*
 * perf accepts a group that would fit an idle PMU, and then never schedules it if the NMI watchdog,
 * another pinned event or an erratum's workaround holds a counter. So each group is tried.
 */
#include "source/perf/groups.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cpumask.h"
#include "events/x86_platform.h"
#include "metrics/tma_events.h"

struct trial {
	const struct perf_rights *rights;
	struct core_pmu pmus[CORES_MAX];
	const struct core_pmu *current;		/* of the CPUs that we have moved to */
};

static void move_to(struct trial *trial, const struct core_pmu *pmu)
{
	struct cpumask cpus;

	if (pmu != trial->current && pmu->core->pmu_type && cpumask_parse(&cpus, pmu->cpus))
		sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus);
	trial->current = pmu;
}

static bool gets_counters(int leader)
{
	uint64_t values[4] = {};	/* the count, the time enabled, the time running, losses */

	return !ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) &&
	       read(leader, values, sizeof(values)) > 0 && values[2];
}

static bool fits(void *context, unsigned int core, const struct sep_event *events, size_t count)
{
	struct trial *trial = context;
	const struct core_pmu *pmu = &trial->pmus[core];
	int __autofree *fds = xcalloc(count, sizeof(*fds));
	size_t opened;
	bool result;

	if (count > pmu->nr_general + pmu->nr_fixed)
		return false;
	move_to(trial, pmu);
	for (opened = 0; opened < count; opened++) {
		struct perf_event_attr attr = perf_attr(&events[opened], trial->rights);

		attr.disabled = !opened;
		fds[opened] = perf_open(&attr, 0, -1, opened ? fds[0] : -1);
		if (fds[opened] < 0)
			break;
	}
	result = opened == count && gets_counters(fds[0]);
	while (opened)
		close(fds[--opened]);
	return result;
}

void perf_group_events(struct event_list *list, const struct metric_choice *choice,
		       const struct perf_rights *rights)
{
	const struct sep_event cycles = { .kind = SEP_EVENT_GENERIC, .flags = SEP_EVENT_USER };
	struct perf_event_attr attr = perf_attr(&cycles, rights);
	/* Linux is slow to set the PMU up for a first event, and to give it up after the last. */
	int held = perf_open(&attr, 0, -1, -1);
	struct trial trial = { .rights = rights };
	const struct counter_test test = { fits, &trial };
	struct cpumask before;
	bool has_affinity = !sched_getaffinity(0, sizeof(before), (cpu_set_t *)&before);

	for (unsigned int i = 0; i < processor_get()->nr_cores; i++)
		platform_read_pmu(&trial.pmus[i], &processor_get()->cores[i]);
	if (choice->count)
		metric_events_group(list, choice, &test);
	tma_events_group(list, &test);
	close_fd(&held);
	if (has_affinity)
		sched_setaffinity(0, sizeof(before), (cpu_set_t *)&before);
}
