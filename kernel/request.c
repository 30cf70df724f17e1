// SPDX-License-Identifier: GPL-2.0
#include <linux/capability.h>
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "engine/pmu.h"
#include "request.h"

#define EVENT_FLAGS	(SEP_EVENT_USER | SEP_EVENT_KERNEL | SEP_EVENT_NO_JITTER)
#define MAX_CPUS_SIZE	8192

static int check_event(const struct sep_event *event)
{
	u64 least = event->kind == SEP_EVENT_CLOCK ? SEP_MIN_CLOCK_PERIOD : SEP_MIN_PERIOD;

	if (event->flags & ~EVENT_FLAGS || !(event->flags & (SEP_EVENT_USER | SEP_EVENT_KERNEL)) ||
	    event->period < least || event->period > SEP_MAX_PERIOD ||
	    memchr_inv(event->reserved, 0, sizeof(event->reserved)))
		return -EINVAL;

	switch (event->kind) {
	case SEP_EVENT_CLOCK:
		return event->config ? -EINVAL : 0;
	case SEP_EVENT_GENERIC:
		return event->config <= SEP_GENERIC_BUS_CYCLES ||
		       event->config == SEP_GENERIC_REF_CYCLES ? 0 : -EINVAL;
	case SEP_EVENT_RAW:
		return event->config & ~sep_pmu_raw_mask() ? -EINVAL : 0;
	default:
		return -EINVAL;
	}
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
		refusal->event = i;
		if (check_event(&col->events[i]))
			return -EINVAL;
		if (col->events[i].kind == SEP_EVENT_CLOCK) {
			if (col->clock_event != SEP_NO_EVENT)
				return sep_refuse(refusal, SEP_REASON_COUNTERS, -ENOSPC);
			col->clock_event = i;
		} else if (request->engine == SEP_ENGINE_TIMER) {
			return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
		}
	}
	refusal->event = 0;
	return 0;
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

static bool is_well_formed(const struct sep_reserve *request)
{
	return request->engine >= SEP_ENGINE_DIRECT && request->engine <= SEP_ENGINE_TIMER &&
	       !request->flags && request->nr_events && request->nr_events <= SEP_MAX_EVENTS &&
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
	col->ring_size = request->ring_size;
	col->pid_ns = get_pid_ns(task_active_pid_ns(current));
	if (!file_ns_capable(file, &init_user_ns, CAP_PERFMON) &&
	    !file_ns_capable(file, &init_user_ns, CAP_SYS_ADMIN))
		col->viewer = get_cred(file->f_cred);

	/* Tasks are recorded on every CPU, sampled or not. */
	err = read_events(col, request) ?: read_cpus(col, request) ?:
	      sep_collection_add_rings(col, cpu_present_mask);
	if (err) {
		sep_collection_free(col);
		return ERR_PTR(err);
	}
	return col;
}
