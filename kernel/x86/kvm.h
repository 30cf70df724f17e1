/* SPDX-License-Identifier: GPL-2.0 */
/* Workarounds for KVM, both as its host and as its guest. */
#ifndef SEP_KVM_H
#define SEP_KVM_H

#include <linux/perf_event.h>

/* Whether KVM passes the whole PMU to its guests, ignoring reservations. This sleeps. */
bool sep_kvm_mediates_pmu(void);

/*
 * Whether we are a KVM guest whose PMU has no global control, so that perf's handler leaves the
 * counters running. If perf reloads a counter that overflowed while another's NMI was pending, KVM
 * then delivers each of its interrupts a whole period late. sep_kvm_restart_counter() ends that.
 */
bool sep_kvm_delays_interrupts(void);
void sep_kvm_restart_counter(const struct perf_event *perf);

#endif
