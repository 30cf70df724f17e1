// SPDX-License-Identifier: GPL-2.0
#include "source/perf/attrs.h"

#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/util.h"
#include "source/perf/x86_regs.h"
#include "sys/cgroupfs.h"
#include "sys/tracefs.h"

#define MOST_FRAMES		256
#define SHORTER_BY		31		/* a period, by one part in so many */
#define TASK_RINGS_SIZE		(4U << 20)	/* of all CPUs together, if that is enough */
#define USUAL_TASK_RING_SIZE	(128U << 10)
#define LEAST_TASK_RING_SIZE	(16U << 10)

static unsigned long number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

static struct perf_waking find_waking(void)
{
	struct perf_waking waking;
	struct error ignored;
	int __autoclose tracefs = tracefs_open(&ignored);
	char format[4096];

	if (tracefs < 0)
		return (struct perf_waking){};
	tracefs_read(tracefs, "sched:sched_waking", "format", format, sizeof(format));
	waking.pid_offset = (unsigned int)number_after(strstr(format, "pid_t pid;"), "offset:");
	waking.id = waking.pid_offset ? number_after(format, "\nID:") : 0;
	return waking;
}

/* Where the perf_event controller is in a hierarchy of version 1, its ids are of no use. */
static bool samples_have_cgroups(const struct perf_rights *rights)
{
	struct perf_event_attr attr = perf_attr(NULL, rights);
	char cgroups[8192];

	read_text("/proc/self/cgroup", cgroups, sizeof(cgroups));
	if (strstr(cgroups, ":perf_event:") || strstr(cgroups, ",perf_event") ||
	    strstr(cgroups, "perf_event,"))
		return false;
	attr.sample_type |= PERF_SAMPLE_CGROUP;
	return perf_opens(&attr, 0, -1);
}

/* Until the root's controllers have been set once, perf may put every task in the root. */
static uint64_t doubtful_cgroup(void)
{
	char path[PATH_MAX], controllers[16];

	snprintf(path, sizeof(path), "%s/cgroup.subtree_control", cgroup_mount() ?: "");
	return read_text(path, controllers, sizeof(controllers)) ? 0 : cgroup_id("/");
}

static struct perf_layout make_layout(const struct perf_plan *plan, const struct request *request,
				      unsigned int index)
{
	const struct event *event = &plan->events->events[index];
	const struct sep_event *spec = &event->spec;
	long max_stack = read_number("/proc/sys/kernel/perf_event_max_stack", 127);
	struct perf_layout layout = { .sample_type = perf_attr(spec, &plan->rights).sample_type };

	if (plan->has_cgroups)
		layout.sample_type |= PERF_SAMPLE_CGROUP;
	layout.has_program = plan->walker && !event->counted_only &&
			     (spec->kind != TB7_EVENT_TRACEPOINT || plan->walker->traced[index]);
	if (!request->stacks || spec->flags & SEP_EVENT_NO_STACK)
		return layout;
	layout.sample_type |= PERF_SAMPLE_CALLCHAIN;
	layout.max_stack = (unsigned int)MIN(max_stack, MOST_FRAMES);
	layout.walked = layout.has_program && plan->walker->rules;
	if (request->stack_size && !layout.walked)
		layout.sample_type |= PERF_COPY_FIELDS;
	layout.calls = request->stacks == STACKS_LBR;
	/* Calls that were made before we attached are not in the registers. */
	if (layout.calls && request->program && !request->system_wide)
		layout.most_calls = (unsigned int)platform_capability("branches", 16);
	return layout;
}

/*
 * perf's period is fixed. A round one would keep step with the timers that drive programs,
 * and take every sample in one part of their tick. So perf gets a shorter one, and stream.c
 * drops the surplus. With this fraction, 150 samples at any usual rate cover any usual tick.
 */
static uint64_t perf_period(const struct event *event)
{
	const struct sep_event *spec = &event->spec;
	uint64_t shorter = spec->period - spec->period / SHORTER_BY;

	if (event->counted_only || spec->period == 1)
		return 0;
	if (spec->flags & SEP_EVENT_NO_JITTER)
		return spec->period;
	if (spec->kind == SEP_EVENT_CLOCK)
		return MAX(shorter, SEP_MIN_CLOCK_PERIOD);
	return event->from_frequency ? shorter : spec->period;
}

/* One thread can make a burst of mappings, so a few CPUs each get more room than many do. */
static uint32_t task_ring_size(uint32_t ring_size)
{
	long nr_cpus = sysconf(_SC_NPROCESSORS_CONF);
	uint32_t size = TASK_RINGS_SIZE / 2;

	while (size > USUAL_TASK_RING_SIZE && size * nr_cpus > TASK_RINGS_SIZE)
		size /= 2;
	return MIN(size, 4 * ring_size);
}

void perf_plan_make(struct perf_plan *plan, const struct request *request,
		    const struct event_list *events, const struct perf_rights *rights,
		    const struct bpf_walker *walker)
{
	uint32_t ring_size = request_ring_size(request, events, walker && walker->rules);
	unsigned int nr_interrupting = 0;

	*plan = (struct perf_plan){
		.rights = *rights,
		.events = events,
		.walker = walker,
		.wait_event = -1,
		.in_container = in_nested_pid_namespace(),
		.has_cgroups = samples_have_cgroups(rights),
		.doubtful_cgroup = doubtful_cgroup(),
		.stack_size = MIN(request->stack_size, PERF_MAX_STACK),
		.ring_size = ring_size,
		.task_ring_size = task_ring_size(ring_size),
		.task_epoll = -1,
	};
	for (unsigned int i = 0; i < events->count; i++) {
		const struct event *event = &events->events[i];

		plan->layouts[i] = make_layout(plan, request, i);
		plan->periods[i] = perf_period(event);
		if (event_is_software(&event->spec) && event->spec.period == 1 &&
		    plan->layouts[i].sample_type & PERF_SAMPLE_STACK_USER)
			plan->copied_apart[i] = true;
		plan->has_copies |= plan->copied_apart[i];
		nr_interrupting += plan->periods[i] && event_is_hardware(&event->spec);
		plan->data_maps |= !!(event->spec.flags & SEP_EVENT_MEMORY);
		if (event->spec.kind == SEP_EVENT_SWITCH && !event->counted_only)
			plan->wait_event = (int)i;
	}
	plan->needs_restarter = nr_interrupting > 1 && rights->kernel && platform_has_kvm_amd_v1();
	/* The tracepoint knows threads by their ids in the initial namespace. */
	if (plan->wait_event >= 0 && rights->all_tasks && !plan->in_container)
		plan->waking = find_waking();
}

bool perf_plan_shrink(struct perf_plan *plan)
{
	if (plan->task_ring_size > MAX(plan->ring_size / 8, LEAST_TASK_RING_SIZE)) {
		plan->task_ring_size /= 2;
		return true;
	}
	if (plan->ring_size == SEP_MIN_RING_SIZE)
		return false;
	plan->ring_size /= 2;
	/* perf takes the room of a whole copy for each sample, however little is used. */
	if (!plan->walker || !plan->walker->rules)
		plan->stack_size = MIN(plan->stack_size, plan->ring_size / 16);
	return true;
}

struct perf_event_attr perf_plan_tasks(const struct perf_plan *plan)
{
	struct perf_event_attr attr = perf_attr(NULL, &plan->rights);

	attr.task = 1;
	attr.comm = 1;
	attr.comm_exec = 1;
	attr.mmap = 1;
	attr.mmap2 = 1;
	attr.mmap_data = plan->data_maps;
	return attr;
}

struct perf_event_attr perf_plan_code(const struct perf_plan *plan)
{
	struct perf_event_attr attr = perf_attr(NULL, &plan->rights);

	attr.ksymbol = 1;
	return attr;
}

struct perf_event_attr perf_plan_restarter(const struct perf_plan *plan)
{
	struct perf_event_attr attr = perf_attr(NULL, &plan->rights);

	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	attr.exclude_user = 1;
	attr.exclude_guest = plan->rights.host_only;
	attr.freq = 1;
	attr.sample_freq = 1;
	return attr;
}

struct perf_event_attr perf_plan_leader(const struct perf_event_attr *loads)
{
	struct perf_event_attr attr = *loads;

	attr.config = SELECT_LOADS_AUX;
	attr.config1 = 0;
	attr.sample_period = 0;
	attr.precise_ip = 0;
	attr.sample_type = PERF_FIELDS;
	attr.branch_sample_type = 0;
	attr.sample_regs_user = 0;
	attr.sample_stack_user = 0;
	return attr;
}

struct perf_event_attr perf_plan_wakes(const struct perf_plan *plan)
{
	struct perf_event_attr attr = perf_attr(NULL, &plan->rights);

	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = plan->waking.id;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	attr.exclude_kernel = 0;
	return attr;
}

struct perf_event_attr perf_plan_walks(const struct perf_plan *plan)
{
	struct perf_event_attr attr = perf_attr(NULL, &plan->rights);

	attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	return attr;
}

void perf_plan_omit_copies(struct perf_event_attr *attr)
{
	attr->sample_type &= ~PERF_COPY_FIELDS;
	attr->sample_regs_user = 0;
	attr->sample_stack_user = 0;
}

bool perf_plan_event(const struct perf_plan *plan, unsigned int event, unsigned int cpu,
		     struct perf_event_attr *attr)
{
	const struct event *wanted = &plan->events->events[event];
	const struct perf_layout *layout = &plan->layouts[event];
	uint32_t pmu_type = event_is_hardware(&wanted->spec) ? core_type_of_cpu(cpu) : 0;
	struct sep_event spec = wanted->spec;

	for (unsigned int i = 0; spec.pmu_type && spec.pmu_type != pmu_type; i++) {
		if (i == wanted->nr_aliases)
			return false;
		spec = wanted->aliases[i];
	}
	spec.pmu_type = pmu_type;
	spec.period = plan->periods[event] ?: !wanted->counted_only;
	*attr = perf_attr(&spec, &plan->rights);
	attr->pinned = wanted->pinned;
	if (wanted->counted_only)
		return true;
	attr->sample_type = layout->sample_type;
	attr->sample_max_stack = (uint16_t)layout->max_stack;
	attr->exclude_callchain_kernel = !plan->rights.kernel;
	attr->context_switch = spec.kind == SEP_EVENT_SWITCH;
	attr->exclude_callchain_user = layout->walked;
	if (spec.kind == TB7_EVENT_SOFTWARE)
		attr->config2 = WALK_SKIP_OWNER;
	if (layout->sample_type & PERF_SAMPLE_STACK_USER) {
		attr->sample_regs_user = PERF_USER_REGS;
		attr->sample_stack_user = plan->stack_size;
	}
	return true;
}
