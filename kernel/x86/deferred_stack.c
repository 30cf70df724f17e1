// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/mutex.h>
#include <asm/nmi.h>

#include "deferred_stack.h"
#include "pmu.h"
#include "resources.h"
#include "sample.h"

#define HANDLER_NAME	"sepdrv_stack"

DEFINE_PER_CPU(struct sep_sample *, sep_deferred_sample);
static DEFINE_PER_CPU(struct sep_cpu *, deferred_cpu);
static struct sep_pmu pmu;
static DEFINE_MUTEX(users_lock);
static unsigned int users;

void sep_deferred_add(struct sep_cpu *cpu, struct sep_sample *sample)
{
	__this_cpu_write(deferred_cpu, cpu);
	__this_cpu_write(sep_deferred_sample, sample);
}

void sep_deferred_finish(void)
{
	struct sep_sample *sample = __this_cpu_read(sep_deferred_sample);
	struct sep_cpu *cpu = __this_cpu_read(deferred_cpu);
	u64 began = sep_arch_cycles();
	u32 size;

	__this_cpu_write(sep_deferred_sample, NULL);
	size = sizeof(*sample) + sep_stack_add_deferred(cpu, sample);
	sample->head.size = size;
	sep_ring_nmi_commit(&cpu->ring, size);
	/* If this uses the budget up, the next overflow finds that. */
	sep_throttle_spend(this_cpu_ptr(&sep_shared_throttle), sep_sample_charge(cpu, began));
}

/* perf has restarted the counters. Freeze them, or they would charge our work to the program. */
static int after_perf(unsigned int type, struct pt_regs *regs)
{
	u64 enabled;

	if (!__this_cpu_read(sep_deferred_sample))
		return NMI_DONE;
	enabled = sep_pmu_freeze(&pmu);
	sep_deferred_finish();
	sep_pmu_thaw(&pmu, enabled);
	return NMI_DONE;
}

NOKPROBE_SYMBOL(after_perf);

int sep_deferred_get(void)
{
	int err = 0;

	mutex_lock(&users_lock);
	if (!users) {
		sep_pmu_describe(&pmu);
		/* Handlers run in the order of their registration, and perf's dates from boot. */
		err = register_nmi_handler(NMI_LOCAL, after_perf, 0, HANDLER_NAME);
	}
	users += !err;
	mutex_unlock(&users_lock);
	return err;
}

void sep_deferred_put(void)
{
	mutex_lock(&users_lock);
	if (!--users)
		unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
	mutex_unlock(&users_lock);
}
