// SPDX-License-Identifier: GPL-2.0
/* What shared_cpu.c and shared_task.c have in common: creating a counter, and its overflows. */
#include <linux/ktime.h>

#include "resources.h"
#include "sample.h"
#include "shared.h"
#include "x86/deferred_stack.h"
#include "x86/kvm.h"
#include "x86/nmi_cost.h"
#include "x86/pmu.h"

/* In hw.interrupts: perf has throttled the counter until the next tick. */
#define PERF_THROTTLED		U64_MAX
/* In hw.interrupts: more in one tick than any limit allows. */
#define PERF_TOO_MANY		S32_MAX

/*
 * perf limits the interrupts in a tick, but knows nothing of other NMI handlers or of deferred
 * stack copies. When our budget is used up, we make perf throttle the counter at its next overflow.
 */
static noinline void throttle(struct perf_event *perf, u64 now)
{
	sep_nmi_cost_refresh();
	if (!sep_throttle_renew(this_cpu_ptr(&sep_shared_throttle), now) &&
	    perf->hw.interrupts != PERF_THROTTLED)
		perf->hw.interrupts = PERF_TOO_MANY;
}

static __always_inline void account(struct sep_cpu *cpu, struct perf_event *perf, u64 now,
				    u64 began)
{
	u64 took = cpu->stack_events || sep_sample_has_scripts(cpu) ?
		   sep_sample_charge(cpu, began) : 0;

	if (unlikely(perf->hw.interrupts == PERF_THROTTLED))
		sep_throttle_record(&cpu->ring, TICK_NSEC / 2);
	if (sep_throttle_spend(this_cpu_ptr(&sep_shared_throttle), took + READ_ONCE(sep_nmi_cost)))
		throttle(perf, now);
}

/* With PEBS the hardware reloads the counter, and perf relies on the period being fixed. */
static bool is_varied(const struct sep_event *event)
{
	return !event->precise && !(event->flags & SEP_EVENT_NO_JITTER);
}

/* perf has already set the counter for the next sample: this is for the one after. */
static __always_inline void vary_period(struct sep_cpu *cpu, unsigned int index,
					struct perf_event *perf)
{
	perf->hw.sample_period = sep_period_next(&cpu->events[index].period);
}

/* False if this CPU is not sampled: a task's counters run wherever the task does. */
static __always_inline bool count_overflow(struct sep_cpu *cpu,
					   const struct sep_overflow_context *overflow)
{
	cpu->events[overflow->index].overflows++;
	return READ_ONCE(cpu->gate) != SEP_GATE_STOPPED;
}

static void write_sample(struct sep_cpu *cpu, unsigned int event,
			 const struct perf_event_attr *attr, const struct perf_sample_data *data,
			 struct pt_regs *regs, u64 now)
{
	struct sep_ring *ring = &cpu->ring;
	struct sep_sample *sample = ring->scratch;
	u32 size;

	if (in_nmi()) {
		sep_deferred_flush();
		if (!sep_ring_nmi_begin(ring, &sample))
			return;
		cpu->defers_stack = READ_ONCE(cpu->collection->defers_stacks);
	}
	if (attr->precise_ip || attr->branch_sample_type)
		size = sep_precise_fill(cpu, sample, event, attr, data, regs, now);
	else
		size = sep_sample_fill(cpu, sample, event, regs, now);
	if (in_nmi())
		cpu->defers_stack = false;
	if (!size)
		return;
	if (!in_nmi())
		sep_ring_write(ring, &sample->head);
	else if (cpu->deferred.regs)
		sep_deferred_add(cpu, sample);
	else
		sep_ring_nmi_commit(ring, size);
}

static void on_overflow(struct perf_event *perf, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	const struct sep_overflow_context *overflow = perf->overflow_handler_context;
	struct sep_collection *col = overflow->collection;
	struct sep_cpu *cpu = col->cpus[raw_smp_processor_id()];
	u64 now = ktime_get_mono_fast_ns(), began = sep_arch_cycles();

	if (!cpu)
		return;
	/* A task that has left the target cgroup has its counters until the retarget runs. */
	if (count_overflow(cpu, overflow) &&
	    (!col->target.cgroup || sep_target_contains(&col->target, current)))
		write_sample(cpu, overflow->reported, &perf->attr, data, regs, now);
	if (col->restarts_counters)
		sep_kvm_restart_counter(perf);
	if (!perf->attr.precise_ip)
		vary_period(cpu, overflow->index, perf);
	account(cpu, perf, now, began);
}

static void on_simple_overflow(struct perf_event *perf, struct perf_sample_data *data,
			       struct pt_regs *regs)
{
	const struct sep_overflow_context *overflow = perf->overflow_handler_context;
	struct sep_cpu *cpu = overflow->collection->cpus[raw_smp_processor_id()];
	u64 now, began;

	if (unlikely(!cpu))
		return;
	if (unlikely(sep_sample_has_scripts(cpu))) {
		on_overflow(perf, data, regs);
		return;
	}
	now = ktime_get_mono_fast_ns();
	began = sep_arch_cycles();
	if (likely(count_overflow(cpu, overflow))) {
		if (likely(in_nmi()))
			sep_sample_nmi(cpu, overflow->reported, regs, now);
		else
			sep_sample_irq(cpu, overflow->reported, regs, now);
	}
	vary_period(cpu, overflow->index, perf);
	account(cpu, perf, now, began);
}

int sep_shared_event_index(struct sep_collection *col, const struct perf_event *perf)
{
	const struct sep_overflow_context *overflow = perf->overflow_handler_context;

	return overflow >= col->overflows && overflow < col->overflows + col->nr_events ?
	       overflow->index : SEP_NO_EVENT;
}

void sep_shared_randomize(struct perf_event *perf)
{
	const struct sep_overflow_context *overflow = perf->overflow_handler_context;
	const struct sep_event *event = &overflow->collection->events[overflow->index];

	if (is_varied(event))
		local64_set(&perf->hw.period_left, sep_period_phase(event->period));
}

int sep_shared_refuse(int err, struct sep_refusal *refusal)
{
	switch (err) {
	case -EBUSY:
		return sep_refuse(refusal, SEP_REASON_KERNEL, -EBUSY);
	case -ENOENT:
	case -EINVAL:
	case -ENODEV:
	case -ENXIO:
	case -EOPNOTSUPP:
		return sep_refuse(refusal, SEP_REASON_EVENT, -EOPNOTSUPP);
	default:
		return err;
	}
}

/* Not pinned: when counters are short, all are multiplexed. */
struct perf_event *sep_shared_create(struct sep_collection *col, unsigned int index, int type,
				     int cpu, struct task_struct *task)
{
	const struct sep_event *event = &col->events[index];
	struct sep_overflow_context *overflow = &col->overflows[index];
	bool simple = !col->target.cgroup && !col->stack_size && !col->restarts_counters &&
		      !event->precise && !event->branches;
	struct perf_event_attr attr = {
		.type = event->kind == SEP_EVENT_RAW ? type : PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = event->config,
		.config1 = event->config1,
		.sample_period = event->period,
		.disabled = 1,
		.inherit = !!task,
		.exclude_user = !(event->flags & SEP_EVENT_USER),
		.exclude_kernel = !(event->flags & SEP_EVENT_KERNEL),
		.exclude_guest = col->exclude_guest,
	};
	struct perf_event *perf;

	/*
	 * On a hybrid CPU perf picks the PMU from the event's CPU. A task's event has none, so
	 * the PMU's type goes in config.
	 */
	if (task && event->kind == SEP_EVENT_GENERIC && type != PERF_TYPE_RAW)
		attr.config |= (u64)type << 32;
	perf = sep_precise_create(&attr, event, col, cpu, task,
				  simple ? on_simple_overflow : on_overflow, overflow);
	if (IS_ERR(perf))
		return perf;
	/* perf drops the bits that it does not know of, and would count another event. */
	if (event->config & sep_pmu_extended_mask() & ~perf->hw.config) {
		perf_event_release_kernel(perf);
		return ERR_PTR(-EOPNOTSUPP);
	}
	sep_shared_randomize(perf);
	return perf;
}

int sep_shared_expect_walks(struct sep_collection *col)
{
	int err = col->defers_stacks ? 0 : sep_deferred_get();

	WRITE_ONCE(col->defers_stacks, !err);
	return err;
}

int sep_shared_claim(struct sep_collection *col, struct sep_refusal *refusal)
{
	/* A guest with a mediated PMU cannot start or run beside an event that counts in guests. */
	col->exclude_guest = sep_kvm_mediates_pmu();
	col->restarts_counters = col->nr_events > 1 && sep_kvm_delays_interrupts();
	return col->stack_size ? sep_shared_expect_walks(col) : 0;
}

void sep_shared_unclaim(struct sep_collection *col)
{
	if (col->defers_stacks)
		sep_deferred_put();
	col->defers_stacks = false;
}
