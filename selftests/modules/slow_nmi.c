// SPDX-License-Identifier: GPL-2.0
/* Adds to the time of every NMI and claims none, as a handler that polls the firmware does. */
#include <linux/delay.h>
#include <linux/module.h>
#include <asm/nmi.h>

static unsigned int microseconds;
module_param(microseconds, uint, 0644);

static int delay_nmi(unsigned int type, struct pt_regs *regs)
{
	udelay(READ_ONCE(microseconds));
	return NMI_DONE;
}

static int __init slow_init(void)
{
	return register_nmi_handler(NMI_LOCAL, delay_nmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

static void __exit slow_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(slow_init);
module_exit(slow_exit);
MODULE_DESCRIPTION("A slow NMI handler");
MODULE_LICENSE("GPL");
