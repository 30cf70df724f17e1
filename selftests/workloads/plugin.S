/* SPDX-License-Identifier: GPL-2.0 */
/*
 * outer(function) calls it through inner(), whose frame has FRAME bytes. Two builds have the same
 * code at the same offsets, so the rules of the larger fit the smaller, but skip outer().
 */
	.macro define name, frame, callee
	.type \name, @function
\name:
	.cfi_startproc
	sub $\frame, %rsp
	.cfi_adjust_cfa_offset \frame
	call \callee
	add $\frame, %rsp
	.cfi_adjust_cfa_offset -\frame
	ret
	.cfi_endproc
	.size \name, . - \name
	.endm

	.globl outer
	define inner, FRAME, *%rdi
	define outer, 8, inner

	.section .note.GNU-stack, "", @progbits
