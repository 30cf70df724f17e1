// SPDX-License-Identifier: GPL-2.0
/* Writing N to its parameter "burn" spends N million turns of a loop in the function BURNER. */
#include <linux/module.h>

static noinline int BURNER(const char *text, const struct kernel_param *param)
{
	unsigned long turns;

	if (kstrtoul(text, 10, &turns))
		return -EINVAL;
	for (turns *= 1000000; turns; turns--)
		barrier();
	return 0;
}

module_param_call(burn, BURNER, NULL, NULL, 0200);

MODULE_DESCRIPTION("Spends time in a function of known name");
MODULE_LICENSE("GPL");
