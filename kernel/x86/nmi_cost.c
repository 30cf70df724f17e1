// SPDX-License-Identifier: GPL-2.0
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <asm/nmi.h>

#include "compat.h"
#include "nmi_cost.h"
#include "resources.h"
#include "throttle.h"

#define HANDLER_NAME	"sepdrv_cost"
#define TIMEOUT_NS	NSEC_PER_MSEC
/* An overflow's NMI can be mistaken for ours, so wait in case ours is still pending. */
#define LINGER_US	20

u64 sep_nmi_cost __read_mostly = SEP_THROTTLE_ENTRY;

static unsigned long fresh_until;
static int measuring_cpu = -1;
static bool arrived;
static bool has_waiter;	/* a new collection waits for the measurement */
static struct irq_work kick;
static DECLARE_COMPLETION(measured);

static int claim_nmi(unsigned int type, struct pt_regs *regs)
{
	if (READ_ONCE(measuring_cpu) != smp_processor_id())
		return NMI_DONE;
	WRITE_ONCE(arrived, true);
	return NMI_HANDLED;
}

static u64 time_one_nmi(unsigned int cpu)
{
	u64 began = ktime_get_mono_fast_ns(), took;
	bool done;

	WRITE_ONCE(arrived, false);
	sep_apic_send_nmi(cpu);
	do {
		done = READ_ONCE(arrived);
		took = ktime_get_mono_fast_ns() - began;
	} while (!done && took < TIMEOUT_NS);
	udelay(LINGER_US);
	return took;
}

/* The median of three: a hypervisor can add to any one time. */
static u64 time_nmis(void)
{
	unsigned long flags;
	unsigned int cpu;
	u64 a, b, c;

	local_irq_save(flags);
	cpu = smp_processor_id();
	WRITE_ONCE(measuring_cpu, cpu);
	a = time_one_nmi(cpu);
	b = time_one_nmi(cpu);
	c = time_one_nmi(cpu);
	WRITE_ONCE(measuring_cpu, -1);
	local_irq_restore(flags);
	return a + b + c - min3(a, b, c) - max3(a, b, c);
}

/*
 * The firmware's handler returns at once while another CPU is in it. So a low result during a
 * collection is unreliable, and may lower the cost only by a quarter.
 */
static void measure(struct work_struct *work)
{
	u64 lowest = READ_ONCE(has_waiter) ? 0 : sep_nmi_cost - sep_nmi_cost / 4;
	int err = register_nmi_handler(NMI_LOCAL, claim_nmi, 0, HANDLER_NAME);

	if (!err)
		WRITE_ONCE(sep_nmi_cost, max3(time_nmis(), lowest, (u64)SEP_THROTTLE_ENTRY));
	complete(&measured);
	if (!err)
		unregister_nmi_handler(NMI_LOCAL, HANDLER_NAME);
}

static DECLARE_WORK(measurement, measure);

static void queue_measurement(struct irq_work *work)
{
	queue_work(sep_workqueue, &measurement);
}

void sep_nmi_cost_measure(void)
{
	if (time_before(jiffies, READ_ONCE(fresh_until)))
		return;
	WRITE_ONCE(fresh_until, jiffies + HZ);
	reinit_completion(&measured);
	WRITE_ONCE(has_waiter, true);
	queue_measurement(NULL);
	wait_for_completion(&measured);
	WRITE_ONCE(has_waiter, false);
}

void sep_nmi_cost_invalidate(void)
{
	WRITE_ONCE(fresh_until, jiffies + HZ);
	irq_work_queue(&kick);
}

void sep_nmi_cost_refresh(void)
{
	if (time_after_eq(jiffies, READ_ONCE(fresh_until)))
		sep_nmi_cost_invalidate();
}

void sep_nmi_cost_init(void)
{
	fresh_until = jiffies;
	sep_irq_work_init_hard(&kick, queue_measurement);
}

void sep_nmi_cost_exit(void)
{
	irq_work_sync(&kick);
	cancel_work_sync(&measurement);
}
