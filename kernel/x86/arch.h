/* SPDX-License-Identifier: GPL-2.0 */
/* What the generic files need of x86's registers, and have no generic accessor for. */
#ifndef SEP_ARCH_H
#define SEP_ARCH_H

#include <asm/ptrace.h>
#include <asm/tsc.h>

/* On newer kernels get_cycles() would first test for a TSC, which every x86-64 CPU has. */
#define sep_arch_cycles()		rdtsc()
#define sep_arch_cycles_khz()		tsc_khz
#define sep_arch_tls_base(task)		((task)->thread.fsbase)
#define sep_arch_vdso(mm)		((unsigned long)(mm)->context.vdso)
/* No two address spaces ever have the same. */
#define sep_arch_mm_id(mm)		((mm)->context.ctx_id)
/* As user_access_begin(), for a caller that checks and masks each address itself. */
#define sep_arch_user_access_begin()	__uaccess_begin()
#define sep_arch_is_64bit(regs)		user_64bit_mode(regs)

/* The high half of a product. For mul_u64_u64_shr(), gcc realigns the stack of a large function. */
static __always_inline u64 sep_arch_mul_high(u64 a, u64 b)
{
	u64 high;

	asm("mulq %2" : "=d" (high), "+a" (a) : "rm" (b) : "cc");
	return high;
}

/* The lesser of the two, in speculation too. */
static __always_inline u64 sep_arch_min_nospec(u64 value, u64 limit)
{
	asm("cmp %1, %0; cmova %1, %0" : "+r" (value) : "rm" (limit) : "cc");
	return value;
}

/* In the order of enum sep_register. */
#define SEP_ARCH_REGS(r) \
	{ (r)->ax, (r)->dx, (r)->cx, (r)->bx, (r)->si, (r)->di, (r)->bp, (r)->sp, (r)->r8, \
	  (r)->r9, (r)->r10, (r)->r11, (r)->r12, (r)->r13, (r)->r14, (r)->r15, (r)->ip }

#endif
