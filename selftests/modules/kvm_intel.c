// SPDX-License-Identifier: GPL-2.0
/* Stands in for a KVM that hands the PMU to its guests. It has the setting, and nothing else. */
#include <linux/module.h>

static bool enable_mediated_pmu = true;
module_param(enable_mediated_pmu, bool, 0444);

MODULE_DESCRIPTION("KVM's setting for a mediated PMU");
MODULE_LICENSE("GPL");
