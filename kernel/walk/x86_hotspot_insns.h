/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions with which HotSpot's compilers build a frame, remove it, and make a call.
 * In the constants, an instruction's first byte is the lowest.
 */
#ifndef SEP_WALK_X86_HOTSPOT_INSNS_H
#define SEP_WALK_X86_HOTSPOT_INSNS_H

#include "x86_hotspot_code.h"

/* A frame's height is its size so far, with the return address. This bit can be added to it. */
#define SEP_HOTSPOT_BP_LIVE	1U			/* the caller's BP is not saved in it */
#define SEP_HOTSPOT_NO_FRAME	(8U | SEP_HOTSPOT_BP_LIVE)
#define SEP_HOTSPOT_ONLY_BP	16U

/* The length of an instruction that can lie between the removal of a frame and its ret, or 0. */
SEP_SCRIPT_PART int sep_hotspot_poll_length(__u32 insn)
{
	switch (insn & 0xffff) {
	case 0x870f:	/* ja */
	case 0x850f:	/* jne */
	case 0x0585:	/* test %eax, page(%rip) */
		return 6;
	case 0xba49:	/* movabs $page, %r10 */
		return 10;
	}
	switch (insn & 0xffffff) {
	case 0x028541:	/* test %eax, (%r10) */
		return 3;
	case 0x673b49:	/* cmp poll(%r15), %rsp */
	case 0x578b4d:	/* mov poll(%r15), %r10 */
		return 4;
	case 0xa73b49:	/* those two, with longer offsets */
	case 0x978b4d:
		return 7;
	case 0x7f8349:	/* cmpq $0, exception(%r15) */
		return 5;
	case 0x7f8149:
		return 8;
	}
	return 0;
}

/* The height at @ip, which is past the prologue of a frame of @size bytes. */
SEP_SCRIPT_PART __u32 sep_hotspot_body_height(struct sep_script_env *env, __u64 ip, __u32 size)
{
	__u32 insn, i;

	if (sep_is_null(env))
		return 0;
	insn = (__u32)sep_peek_bytes(env, ip);
	if ((__u8)insn == 0x5d)					/* pop %rbp */
		return SEP_HOTSPOT_ONLY_BP;
	/* It passes an exception on: add $size, %rsp; pop %rbp; jmp */
	if ((__u8)insn == 0xe9 && (sep_peek_bytes(env, ip - 5) & 0xff00ffffff) == 0x5d00c48348)
		return SEP_HOTSPOT_NO_FRAME;
	for (i = 0; i < 2; i++) {
		ip += (__u32)sep_hotspot_poll_length(insn);
		insn = (__u32)sep_peek_bytes(env, ip);
	}
	return (__u8)insn == 0xc3 ? SEP_HOTSPOT_NO_FRAME : size;
}

/* The height at @insn, which is after the first instruction of the prologue. */
SEP_SCRIPT_PART __u32 sep_hotspot_prologue_height(__u64 insn, __u32 size)
{
	if ((__u8)insn == 0x55)					/* push %rbp */
		return SEP_HOTSPOT_NO_FRAME;
	switch (insn & 0xffffff) {
	case 0x248489:	/* mov %eax, -pages(%rsp) */
		return SEP_HOTSPOT_NO_FRAME;
	case 0xec8b48:	/* mov %rsp, %rbp */
	case 0xec8348:	/* sub $size, %rsp */
		return SEP_HOTSPOT_ONLY_BP;
	case 0xec8148:	/* the same, but it may make room for BP too */
		return (__u32)(insn >> 24) + 8 == size ? SEP_HOTSPOT_NO_FRAME : SEP_HOTSPOT_ONLY_BP;
	case 0x6c8948:	/* mov %rbp, size(%rsp) */
	case 0xac8948:
		return size | SEP_HOTSPOT_BP_LIVE;
	}
	return size;
}

/* The target of the call that returns to @ip, or 0 if the code does not say. */
SEP_SCRIPT_PART __u64 sep_hotspot_callee(struct sep_script_env *env, __u64 ip)
{
	__u64 before;

	if (sep_is_null(env))
		return 0;
	before = sep_peek_bytes(env, ip - 8);
	/* movabs $target, %r10; call *%r10 */
	if (before >> 40 == 0xd2ff41 && (__u16)sep_peek_bytes(env, ip - 13) == 0xba49)
		return sep_peek_bytes(env, ip - 11);
	return (__u8)(before >> 24) == 0xe8 ? ip + (__u64)((__s64)before >> 32) : 0;
}

#endif
