/* SPDX-License-Identifier: GPL-2.0 */
/* The part of compat.h that is about x86: MSRs, CPUID and the APIC. */
#ifndef SEP_ASM_COMPAT_H
#define SEP_ASM_COMPAT_H

#ifdef PROBING

#ifdef PROBE_MSRQ
#include <asm/msr.h>
void probe(u64 *value) { rdmsrq_safe(0, value); }
#endif

#ifdef PROBE_CPUID_API
#include <asm/cpuid/api.h>
u32 probe(void) { return cpuid_eax(0); }
#endif

#else /* PROBING */

#include <linux/nospec.h>
#include <asm/apic.h>
#include <asm/msr.h>

#include "probed.h"

#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#ifndef HAVE_MSRQ
#define rdmsrq_safe	rdmsrl_safe
#define wrmsrq_safe	wrmsrl_safe
#define native_wrmsrq	native_wrmsrl
#define native_rdmsrq	__rdmsr
#endif

/* A kernel that does not know of hybrid CPUs has one PMU for all cores. */
#ifdef X86_FEATURE_HYBRID_CPU
#define sep_cpu_is_hybrid()	boot_cpu_has(X86_FEATURE_HYBRID_CPU)
#else
#define sep_cpu_is_hybrid()	false
#endif

#ifndef X86_FEATURE_PERFMON_V2
#define MSR_AMD64_PERF_CNTR_GLOBAL_CTL		0xc0000301
#define MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR	0xc0000302
#endif

/* apic_read() and apic_write() became static calls that modules cannot link to. */
#define sep_apic_read(reg)		apic->read(reg)
#define sep_apic_write(reg, value)	apic->write(reg, value)
#define sep_apic_send_nmi(cpu)		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR)

/* The kernel's asm allows an immediate @size, but cmp takes no 64-bit one. Force a register. */
static __always_inline unsigned long sep_mask_nospec(unsigned long index, unsigned long size)
{
	OPTIMIZER_HIDE_VAR(size);
	return array_index_mask_nospec(index, size);
}

#endif /* PROBING */
#endif
