/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_DOCTOR_CHECKS_H
#define SEP_DOCTOR_CHECKS_H

#include "doctor/facts.h"
#include "doctor/finding.h"

#define KERNEL_SYSCTLS "/proc/sys/kernel/"

typedef void check_fn(const struct facts *facts, struct finding *finding);

/* machine.c */
check_fn check_cpu, check_hypervisor, check_pmu, check_holders;

/* driver.c */
check_fn check_driver, check_module, check_signature, check_lockdown, check_device;

/* permissions.c */
check_fn check_capabilities, check_seccomp, check_procfs, check_perf_events,
	check_kernel_symbols, check_bpf;

/* limits.c */
check_fn check_locked_memory, check_open_files, check_file_size, check_address_space,
	check_processes, check_sample_rate, check_stack_depth;

#endif
