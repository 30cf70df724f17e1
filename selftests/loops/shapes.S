/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loops of known shape, for test_report.py. None is ever run. A label F.NAME is the header of a loop
 * of F, or a place for a sample: it is local, so that it names no function.
 */
	.intel_syntax noprefix

	.macro	FUNCTION name
	.p2align 4
	.globl	\name
	.type	\name, @function
\name:	.cfi_startproc
	.endm

	.macro	END name
	.cfi_endproc
	.size	\name, . - \name
	.endm

	/* One loop over rax, by @step bytes up to rdx. Its instructions follow, and then NEXT. */
	.macro	LOOP name
	FUNCTION \name
	xor	eax, eax
.L\name\().loop:
	.endm

	.macro	NEXT name, step
	add	rax, \step
	cmp	rax, rdx
	jne	.L\name\().loop
	ret
	END	\name
	.endm

	.text

/* Control flow */

	FUNCTION nest
.Lnest.before:
	xor	ecx, ecx
.Lnest.outer:
	xor	r8d, r8d
.Lnest.middle:
	xor	eax, eax
.Lnest.inner:
	add	[rdi + rax * 4], ecx
	inc	rax
	cmp	rax, rdx
.Lnest.inner_end:
	jne	.Lnest.inner
.Lnest.call:
	call	nest
.Lnest.return:
	inc	r8
	cmp	r8, rdx
.Lnest.middle_end:
	jne	.Lnest.middle
	inc	rcx
	cmp	rcx, rdx
.Lnest.outer_end:
	jne	.Lnest.outer
	ret
	END	nest

	FUNCTION leaf
.Lleaf.start:
	ret
	END	leaf

	FUNCTION tests_first
.Ltests_first.start:
	jmp	.Ltests_first.test
.Ltests_first.body:
	inc	rax
.Ltests_first.test:
	cmp	rax, rdx
.Ltests_first.end:
	jne	.Ltests_first.body
.Ltests_first.return:
	ret
	END	tests_first

/* The second table follows the first, and its cases are not in the loop. */
	FUNCTION switch
	lea	r8, [rip + .Ltable]
.Lswitch.loop:
	movzx	eax, byte ptr [rdi]
	inc	rdi
	movsxd	rax, dword ptr [r8 + rax * 4]
	add	rax, r8
	jmp	rax
	.p2align 4
.Lswitch.case:
	imul	ecx, ecx
	jmp	.Lswitch.loop
.Lswitch.out:
	lea	r9, [rip + .Ltable2]
	movsxd	rax, dword ptr [r9 + rsi * 4]
	add	rax, r9
	jmp	rax
.Lswitch.last:
	ret
.Lswitch.handler:
	jmp	.Lswitch.loop
	END	switch

	.section .rodata
.Ltable:
	.long	.Lswitch.case - .Ltable, .Lswitch.out - .Ltable
.Ltable2:
	.long	.Lswitch.last - .Ltable2, 0x7fffffff
	.text

	FUNCTION threaded
.Lthreaded.first:
	lodsq
	jmp	rax
.Lthreaded.add:
	inc	rcx
	lodsq
	jmp	rax
.Lthreaded.stop:
	ret
	END	threaded

	FUNCTION interpreter
.Linterpreter.loop:
	lodsq
	jmp	rax
	.rept	64
	inc	rcx
	jmp	.Linterpreter.loop
	.endr
	END	interpreter

	FUNCTION split
.Lsplit.loop:
	test	byte ptr [rdi], 1
	jne	split.cold
.Lsplit.back:
	inc	rdi
	cmp	rdi, rdx
	jne	.Lsplit.loop
	ret
	END	split

	FUNCTION split.cold
.Lsplit.rare:
	div	rsi
	jmp	.Lsplit.back
	END	split.cold

	.hidden	fail
	FUNCTION fail
	push	rax
	call	abort@PLT
	END	fail

/* If either call returned, there would be a loop. */
	FUNCTION checked
	test	edi, edi
	je	2f
.Lchecked.first:
	test	esi, esi
	jne	1f
	ret
1:	call	abort@PLT
2:	jmp	.Lchecked.first
	END	checked

	FUNCTION checked_locally
	test	edi, edi
	je	2f
.Lchecked_locally.first:
	test	esi, esi
	jne	1f
	ret
1:	call	fail
2:	jmp	.Lchecked_locally.first
	END	checked_locally

	FUNCTION two_entries
	test	edi, edi
	je	.Ltwo_entries.second
.Ltwo_entries.first:
	add	rcx, [rsi]
.Ltwo_entries.second:
	dec	rdx
	jne	.Ltwo_entries.first
	ret
	END	two_entries

/* The data would swallow the loop's first bytes as an operand. */
	FUNCTION after_data
	jmp	.Lafter_data.loop
	.byte	0x48, 0xb8
.Lafter_data.loop:
	add	rcx, [rsi]
.Lafter_data.inside:
	dec	rdx
	jne	.Lafter_data.loop
	ret
	END	after_data

/* It has neither a symbol nor call frame information. */
	.p2align 4
.Lbare.loop:
	vaddps	ymm0, ymm0, [rdi]
.Lbare.inside:
	add	rdi, 32
	dec	rdx
	jne	.Lbare.loop
	ret

/* Widths and types */

	LOOP	sse_f32
	movups	xmm0, [rdi + rax]
	mulps	xmm0, xmm1
	movups	[rdi + rax], xmm0
	NEXT	sse_f32, 16

	LOOP	avx_f64
	vmovupd	ymm0, [rdi + rax]
	vdivpd	ymm0, ymm0, [rsi + rax]
	vsqrtpd	ymm0, ymm0
	vmovupd	[rdi + rax], ymm0
	NEXT	avx_f64, 32

	LOOP	avx_i16
	vpaddw	xmm0, xmm1, [rdi + rax]
	vmovdqu	[rdi + rax], xmm0
	NEXT	avx_i16, 16

	LOOP	avx2_gather
	vmovdqu	ymm1, [rsi + rax]
	vpcmpeqd ymm2, ymm2, ymm2
	vgatherdps ymm0, [rdi + ymm1 * 4], ymm2
	vfmadd231ps ymm3, ymm0, ymm0
	NEXT	avx2_gather, 32

	LOOP	avx512_i8
	vpaddb	zmm0{k1}, zmm1, [rdi + rax]
	vmovdqu8 [rdi + rax]{k1}, zmm0
	NEXT	avx512_i8, 64

	LOOP	avx512_half
	vmulpd	ymm16, ymm17, [rdi + rax]
	vmovupd	[rdi + rax], ymm16
	NEXT	avx512_half, 32

	LOOP	pairs
	movq	xmm0, qword ptr [rdi + rax]
	addps	xmm0, xmm1
	movlps	[rdi + rax], xmm0
	NEXT	pairs, 8

	LOOP	copy
	movups	xmm0, [rsi + rax]
	movups	[rdi + rax], xmm0
	NEXT	copy, 16

	FUNCTION libmvec
.Llibmvec.loop:
	vmovupd	ymm0, [rbx]
	call	_ZGVdN4v_sin@PLT
	vmovsd	[r12], xmm0
	add	rbx, 32
	add	r12, 8
	cmp	rbx, r13
	jne	.Llibmvec.loop
	ret
	END	libmvec

	LOOP	scalar_tricks
	xorps	xmm2, xmm2
	movsd	xmm0, [rdi + rax]
	andpd	xmm0, [rip + .Ltable]
	movaps	xmm1, xmm0
	cmpltsd	xmm1, xmm2
	andnpd	xmm1, xmm0
	xorpd	xmm1, xmm7
	addsd	xmm1, xmm6
	movsd	[rdi + rax], xmm1
	NEXT	scalar_tricks, 8

/* As clang converts an unsigned long. */
	LOOP	scalar_convert
	movsd	xmm0, [rdi + rax]
	punpckldq xmm0, xmm6
	subpd	xmm0, xmm7
	movapd	xmm1, xmm0
	unpckhpd xmm1, xmm0
	addsd	xmm1, xmm0
	movsd	[rdi + rax], xmm1
	NEXT	scalar_convert, 8

	LOOP	zero_counts
	lzcnt	ecx, [rdi + rax]
	tzcnt	ecx, ecx
	popcnt	ecx, ecx
	mov	[rsi + rax], ecx
	NEXT	zero_counts, 4

	LOOP	scalar_maximum
	movd	xmm1, dword ptr [rdi + rax]
	pmaxsd	xmm0, xmm1
	NEXT	scalar_maximum, 4

/* Parts */

	FUNCTION parts
	cmp	rdi, rsi
	je	.Lparts.version
.Lparts.peel:
	movss	xmm0, [rdi]
	mulss	xmm0, xmm1
	movss	[rdi], xmm0
	add	rdi, 4
	test	dil, 31
	jne	.Lparts.peel
.Lparts.body:
	vmulps	ymm0, ymm1, [rdi]
	vmovaps	[rdi], ymm0
	add	rdi, 32
	cmp	rdi, rcx
	jb	.Lparts.body
.Lparts.remainder:
	movss	xmm0, [rdi]
	mulss	xmm0, xmm1
	movss	[rdi], xmm0
	add	rdi, 4
	cmp	rdi, rdx
	jne	.Lparts.remainder
.Lparts.another:
	addss	xmm0, [rsi]
	add	rsi, 4
	cmp	rsi, r8
	jne	.Lparts.another
	ret
.Lparts.version:
	movss	xmm0, [rdi]
	mulss	xmm0, xmm1
	movss	[rdi], xmm0
	add	rdi, 4
	cmp	rdi, rdx
	jne	.Lparts.version
	ret
	END	parts

	.section .note.GNU-stack, "", @progbits
