// SPDX-License-Identifier: GPL-2.0
/* Handles Intel PT's interrupt in the order that perf does. The lab has no PT for perf to run. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/nmi.h>

static int handle_pt_nmi(unsigned int type, struct pt_regs *regs)
{
	if (!(__rdmsr(MSR_CORE_PERF_GLOBAL_STATUS) & GLOBAL_STATUS_TRACE_TOPAPMI))
		return NMI_DONE;
	wrmsr(MSR_CORE_PERF_GLOBAL_OVF_CTRL, 0, upper_32_bits(GLOBAL_STATUS_TRACE_TOPAPMI));
	apic->write(APIC_LVTPC, APIC_DM_NMI);
	return NMI_HANDLED;
}

static int __init trace_nmi_init(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_pt_nmi, 0, KBUILD_MODNAME);
}

static void __exit trace_nmi_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(trace_nmi_init);
module_exit(trace_nmi_exit);
MODULE_DESCRIPTION("A handler for Intel PT's interrupt");
MODULE_LICENSE("GPL");
