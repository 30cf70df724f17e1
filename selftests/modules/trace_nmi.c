// SPDX-License-Identifier: GPL-2.0
/* Answers Intel PT's interrupt in the order that perf does. The lab has no PT for perf to run. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>

static int answer(unsigned int type, struct pt_regs *regs)
{
	if (!(__rdmsr(MSR_CORE_PERF_GLOBAL_STATUS) & GLOBAL_STATUS_TRACE_TOPAPMI))
		return NMI_DONE;
	wrmsr(MSR_CORE_PERF_GLOBAL_OVF_CTRL, 0, upper_32_bits(GLOBAL_STATUS_TRACE_TOPAPMI));
	apic->write(APIC_LVTPC, APIC_DM_NMI);
	return NMI_HANDLED;
}

static int __init answer_init(void)
{
	return register_nmi_handler(NMI_LOCAL, answer, 0, KBUILD_MODNAME);
}

static void __exit answer_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(answer_init);
module_exit(answer_exit);
MODULE_DESCRIPTION("A handler for Intel PT's interrupt");
MODULE_LICENSE("GPL");
