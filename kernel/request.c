// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "request.h"
#include "resources.h"
#include "walk/scripts.h"
#include "walk/walker.h"
#include "x86/pmu.h"

#define MODES		(SEP_EVENT_USER | SEP_EVENT_KERNEL)
#define EVENT_FLAGS	(MODES | SEP_EVENT_NO_JITTER | SEP_EVENT_MEMORY | SEP_EVENT_NO_STACK)
#define BRANCH_MODES	(SEP_BRANCH_USER | SEP_BRANCH_KERNEL)
#define BRANCH_KINDS	(SEP_BRANCH_ANY | SEP_BRANCH_CALL | SEP_BRANCH_RETURN | \
			 SEP_BRANCH_INDIRECT_CALL | SEP_BRANCH_CONDITIONAL | SEP_BRANCH_CALL_STACK)
#define RESERVE_FLAGS	(SEP_RESERVE_DATA_MAPS | SEP_RESERVE_CGROUP | SEP_RESERVE_FIT_RINGS | \
			 SEP_RESERVE_RULES | SEP_RESERVE_SCRIPTS)
#define MAX_PRECISE	3
#define MAX_CPUS_SIZE	8192

static bool needs_perf(const struct sep_event *event)
{
	return event->config1 || event->branches || event->pmu_type || event->alias_of ||
	       event->precise ||
	       (event->kind == SEP_EVENT_RAW && event->config & sep_pmu_extended_mask());
}

static bool hardware_fields_are_valid(const struct sep_event *events, unsigned int index)
{
	const struct sep_event *event = &events[index], *first;
	unsigned int i;

	if (event->period < SEP_MIN_PERIOD || event->precise > MAX_PRECISE ||
	    event->branches & ~(BRANCH_MODES | BRANCH_KINDS) ||
	    (event->branches && !(event->branches & BRANCH_KINDS)))
		return false;
	if (!event->alias_of)
		return true;
	if (event->alias_of > index)
		return false;
	for (i = 0; i < index; i++)
		if (events[i].alias_of == event->alias_of && events[i].pmu_type == event->pmu_type)
			return false;
	first = &events[array_index_nospec(event->alias_of - 1, SEP_MAX_EVENTS)];
	return !first->alias_of && first->pmu_type && event->pmu_type &&
	       first->pmu_type != event->pmu_type;
}

static bool event_is_valid(const struct sep_event *events, unsigned int index)
{
	const struct sep_event *event = &events[index];

	if (event->flags & ~EVENT_FLAGS || !(event->flags & MODES) ||
	    (event->flags & SEP_EVENT_MEMORY && !event->precise) ||
	    event->period > SEP_MAX_PERIOD || event->reserved0 ||
	    memchr_inv(event->reserved, 0, sizeof(event->reserved)))
		return false;
	if (sep_event_is_hardware(event) ? !hardware_fields_are_valid(events, index) :
					   event->config || event->counters || needs_perf(event))
		return false;

	switch (event->kind) {
	case SEP_EVENT_CLOCK:
		return event->period >= SEP_MIN_CLOCK_PERIOD;
	case SEP_EVENT_SWITCH:
		return event->period == 1;
	case SEP_EVENT_GENERIC:
		return event->config <= SEP_GENERIC_BUS_CYCLES ||
		       event->config == SEP_GENERIC_REF_CYCLES;
	case SEP_EVENT_RAW:
		return !(event->config & ~(sep_pmu_raw_mask() | sep_pmu_extended_mask()));
	default:
		return false;
	}
}

static bool engine_can_take(u32 engine, const struct sep_event *event)
{
	if (event->kind == SEP_EVENT_SWITCH)
		return IS_ENABLED(CONFIG_TRACEPOINTS);
	if (engine == SEP_ENGINE_SHARED)
		return !(event->branches & SEP_BRANCH_CALL_STACK);
	return engine == SEP_ENGINE_DIRECT ? !needs_perf(event) : !sep_event_is_hardware(event);
}

/* With larger samples, a ring could be full before it polls as readable. */
static bool fits_ring(const struct sep_collection *col)
{
	return sep_collection_max_sample(col) <= col->ring_size / 8 * 5;
}

static int read_events(struct sep_collection *col, struct sep_reserve *request)
{
	struct sep_refusal *refusal = &request->refusal;
	unsigned int i;

	col->nr_events = request->nr_events;
	if (copy_from_user(col->events, u64_to_user_ptr(request->events),
			   col->nr_events * sizeof(*col->events)))
		return -EFAULT;

	for (i = 0; i < col->nr_events; i++) {
		const struct sep_event *event = &col->events[i];
		int *slot = event->kind == SEP_EVENT_CLOCK ? &col->clock_event : &col->switch_event;

		refusal->event = i;
		if (!event_is_valid(col->events, i))
			return -EINVAL;
		if (!engine_can_take(request->engine, event))
			return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
		col->has_extras |= event->precise || event->branches;
		if (sep_event_is_hardware(event))
			continue;
		if (*slot != SEP_NO_EVENT)
			return sep_refuse(refusal, SEP_REASON_COUNTERS, -ENOSPC);
		*slot = i;
	}
	refusal->event = 0;
	while (col->max_script_frames > SEP_LEAF_FRAMES && !fits_ring(col))
		col->max_script_frames--;
	return fits_ring(col) ? 0 : -EINVAL;
}

static int read_cpus(struct sep_collection *col, const struct sep_reserve *request)
{
	size_t size = min_t(size_t, request->cpus_size, cpumask_size());

	if (!request->cpus) {
		cpumask_copy(col->sampled, cpu_possible_mask);
		return request->cpus_size ? -EINVAL : 0;
	}
	if (copy_from_user(cpumask_bits(col->sampled), u64_to_user_ptr(request->cpus), size))
		return -EFAULT;
	return cpumask_and(col->sampled, col->sampled, cpu_present_mask) ? 0 : -EINVAL;
}

/* SEP_RESERVE_FIT_RINGS never shrinks a ring below four samples of the largest size. */
static int add_rings(struct sep_collection *col, const struct sep_reserve *request)
{
	size_t min_size = max_t(size_t, 4 * sep_collection_max_sample(col), SEP_MIN_RING_SIZE);

	while (request->flags & SEP_RESERVE_FIT_RINGS && col->ring_size / 2 >= min_size &&
	       sep_collection_ring_memory(col, num_present_cpus()) > sep_memory_fair_share())
		col->ring_size /= 2;
	/* Tasks are recorded on every CPU, sampled or not. */
	return sep_collection_add_rings(col, cpu_present_mask);
}

/* With SEP_RESERVE_FIT_RINGS, a collection does without the table if memory is getting short. */
static int add_rules(struct sep_collection *col, const struct sep_reserve *request)
{
	unsigned int nr_cpus = num_present_cpus();

	if (!col->walks)
		return 0;
	if (!(request->flags & SEP_RESERVE_FIT_RINGS) ||
	    sep_rules_memory(nr_cpus) <= sep_memory_fair_share())
		return sep_collection_add_rules(col, nr_cpus);
	sep_collection_drop_rules(col);
	return 0;
}

static int add_scripts(struct sep_collection *col)
{
	return col->max_script_frames ? sep_collection_add_scripts(col, num_present_cpus()) : 0;
}

static bool is_well_formed(const struct sep_reserve *request)
{
	return request->engine >= SEP_ENGINE_DIRECT && request->engine <= SEP_ENGINE_TIMER &&
	       !(request->flags & ~RESERVE_FLAGS) && !request->reserved &&
	       request->stack_size <= SEP_MAX_STACK_SIZE && request->stack_size % 8 == 0 &&
	       (!request->stack_size || request->max_frames) &&
	       (!(request->flags & SEP_RESERVE_RULES) || request->stack_size) &&
	       request->nr_events && request->nr_events <= SEP_MAX_EVENTS &&
	       request->cpus_size <= MAX_CPUS_SIZE && request->max_frames <= SEP_MAX_FRAMES &&
	       is_power_of_2(request->ring_size) && request->ring_size >= SEP_MIN_RING_SIZE &&
	       request->ring_size <= SEP_MAX_RING_SIZE;
}

struct sep_collection *sep_request_build(struct sep_reserve *request, struct file *file)
{
	struct sep_collection *col;
	int err;

	if (!is_well_formed(request))
		return ERR_PTR(-EINVAL);
	col = sep_collection_alloc();
	if (!col)
		return ERR_PTR(-ENOMEM);
	col->max_frames = request->max_frames;
	col->stack_size = request->stack_size;
	col->data_maps = request->flags & SEP_RESERVE_DATA_MAPS;
	col->walks = request->flags & SEP_RESERVE_RULES;
	col->ring_size = request->ring_size;
	if (request->flags & SEP_RESERVE_SCRIPTS)
		col->max_script_frames = sep_script_frames_for(col->max_frames, col->ring_size);
	col->pid_ns = get_pid_ns(task_active_pid_ns(current));
	if (!file_ns_capable(file, &init_user_ns, CAP_PERFMON) &&
	    !file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		col->owner_cred = get_cred(file->f_cred);

	err = read_events(col, request) ?: read_cpus(col, request) ?:
	      sep_target_init(&col->target, request) ?: add_rings(col, request) ?:
	      add_rules(col, request) ?: add_scripts(col);
	if (err) {
		sep_collection_free(col);
		return ERR_PTR(err);
	}
	return col;
}
