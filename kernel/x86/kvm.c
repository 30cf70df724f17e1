// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <asm/hypervisor.h>

#include "compat.h"
#include "kvm.h"
#include "pmu.h"
#include "privileged.h"

static bool is_enabled(const char *parameter)
{
	struct file *file = sep_privileged_open("sysfs", parameter, O_RDONLY);
	bool enabled;

	if (IS_ERR(file))
		return false;
	enabled = sep_privileged_read_char(file) == 'Y';
	fput(file);
	return enabled;
}

bool sep_kvm_mediates_pmu(void)
{
	return is_enabled("module/kvm_intel/parameters/enable_mediated_pmu") ||
	       is_enabled("module/kvm_amd/parameters/enable_mediated_pmu");
}

bool sep_kvm_delays_interrupts(void)
{
	struct sep_pmu pmu;

	sep_pmu_describe(&pmu);
	return hypervisor_is_type(X86_HYPER_KVM) && !pmu.global_control;
}

void sep_kvm_restart_counter(const struct perf_event *perf)
{
	u64 select;

	if (rdmsrq_safe(perf->hw.config_base, &select))
		return;
	wrmsrq_safe(perf->hw.config_base, select & ~ARCH_PERFMON_EVENTSEL_ENABLE);
	wrmsrq_safe(perf->hw.config_base, select);
}
