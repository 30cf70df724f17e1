/* SPDX-License-Identifier: GPL-2.0 */
/* What a file's instructions say about its frames. */
#ifndef SEP_UNWIND_X86_DECODE_H
#define SEP_UNWIND_X86_DECODE_H

#include <Zydis/Zydis.h>
#include <gelf.h>

#include "unwind/rule.h"

/* One executable segment. Addresses are the file's own. */
struct x86_code {
	int fd;
	const GElf_Phdr *segment;
	unsigned int word;
	unsigned int decoded;
	struct x86_effect *effects;	/* a cache of X86_CACHED_EFFECTS, or NULL */
	uint64_t window_start;
	size_t window_size;
	uint8_t window[RULE_BLOCK_SIZE + 32];
};

struct x86_instruction {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_decode(struct x86_code *code, uint64_t address, struct x86_instruction *instruction);
bool x86_has_bytes(struct x86_code *code, uint64_t address, const void *bytes, size_t size);

/* RULE_NO_CALL, RULE_INDIRECT or RULE_SYSCALL, by the instruction that ends at @address. */
unsigned int x86_flags_before(struct x86_code *code, uint64_t address);
/*
 * Adds RULE_BLOCK_CALL to the @numbers of @size bytes from @start on, and clears those where the
 * instruction may mark the outermost frame: Go's goexit, and @in_libc any indirect call.
 */
void x86_mark_calls(struct x86_code *code, uint64_t start, size_t size, bool in_libc,
		    uint8_t *numbers);
/* The target of the direct call that ends at @address, or 0. */
uint64_t x86_callee(struct x86_code *code, uint64_t address);
/* Whether @address is in the run of instructions that a process begins with at @entry. */
bool x86_is_startup(struct x86_code *code, uint64_t entry, uint64_t address);
/* Whether @address is the return address that Go puts at the bottom of a goroutine. */
bool x86_is_goexit(struct x86_code *code, uint64_t address);
/* Whether a function starts at @address, going by the padding before it. */
bool x86_follows_padding(struct x86_code *code, uint64_t address);
/* Whether @instruction loads the stack pointer, other than from the frame pointer. */
bool x86_loads_stack(const struct x86_instruction *instruction);
/* How many do so between @start and @address, and whether one does anywhere in a function. */
unsigned int x86_count_switches(struct x86_code *code, uint64_t start, uint64_t address);
bool x86_ever_switches_stack(struct x86_code *code, uint64_t start, uint64_t size);
/* A quick look at the bytes: false if no instruction that starts in @size of them does. */
bool x86_may_switch_stack(struct x86_code *code, uint64_t start, size_t size);
bool x86_never_returns(struct x86_code *code, uint64_t start, uint64_t size);

#endif
