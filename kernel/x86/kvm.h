/* SPDX-License-Identifier: GPL-2.0 */
/* What the counters need beside KVM, as its host and as its guest. */
#ifndef SEP_KVM_H
#define SEP_KVM_H

#include <linux/perf_event.h>

/* Whether KVM hands the whole PMU to its guests, without asking who has it. This sleeps. */
bool sep_kvm_mediates_pmu(void);

/*
 * Whether we are KVM's guest, on a PMU whose counters perf leaves running in its handler. When it
 * sets one there that overflowed while another's NMI was on its way, KVM makes the next interrupt
 * a whole period late, and so on for good. sep_kvm_restart_counter() clears that delay.
 */
bool sep_kvm_delays_interrupts(void);
void sep_kvm_restart_counter(const struct perf_event *perf);

#endif
