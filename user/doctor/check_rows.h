/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The checks, in the order in which they are shown: CHECK_ROW(id) stands for check_id(). Scripts
 * rely on the ids, and a test holds docs/troubleshooting.md to them.
 */

/* machine.c */
CHECK_ROW(cpu)
CHECK_ROW(hypervisor)
CHECK_ROW(pmu)
CHECK_ROW(holders)

/* driver.c */
CHECK_ROW(driver)
CHECK_ROW(module)
CHECK_ROW(signature)
CHECK_ROW(lockdown)
CHECK_ROW(device)

/* permissions.c */
CHECK_ROW(capabilities)
CHECK_ROW(seccomp)
CHECK_ROW(procfs)
CHECK_ROW(perf_events)
CHECK_ROW(kernel_symbols)
CHECK_ROW(bpf)

/* limits.c */
CHECK_ROW(locked_memory)
CHECK_ROW(open_files)
CHECK_ROW(file_size)
CHECK_ROW(address_space)
CHECK_ROW(processes)
CHECK_ROW(sample_rate)
CHECK_ROW(stack_depth)

/* doctor.c */
CHECK_ROW(trial)

#undef CHECK_ROW
