/* SPDX-License-Identifier: GPL-2.0 */
/* What a file's instructions say about its frames. */
#ifndef SEP_UNWIND_CODE_H
#define SEP_UNWIND_CODE_H

#include <Zydis/Zydis.h>
#include <gelf.h>

#include "unwind/rule.h"

/* One executable segment. Addresses are the file's own. */
struct code {
	int fd;
	const GElf_Phdr *segment;
	unsigned int word;
	unsigned int decoded;
	uint64_t window_start;
	size_t window_size;
	uint8_t window[256];
};

struct instruction {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool code_decode(struct code *code, uint64_t address, struct instruction *instruction);

/* RULE_NO_CALL, RULE_INDIRECT or RULE_SYSCALL, by the instruction that ends at @address. */
unsigned int code_before(struct code *code, uint64_t address);
/* The target of the direct call that ends at @address, or 0. */
uint64_t code_callee(struct code *code, uint64_t address);
/* Whether @address is in the run of instructions that a process begins with at @entry. */
bool code_is_startup(struct code *code, uint64_t entry, uint64_t address);
/* Whether @address is the return address that Go puts at the bottom of a goroutine. */
bool code_is_goexit(struct code *code, uint64_t address);
/* Whether a function starts at @address, going by the padding before it. */
bool code_is_padded(struct code *code, uint64_t address);
/* Whether it loads the stack pointer, other than from the frame pointer. */
bool instruction_loads_stack(const struct instruction *instruction);
/* Whether one does so between @start and @address. */
bool code_switches_stack(struct code *code, uint64_t start, uint64_t address);
bool code_never_returns(struct code *code, uint64_t start, uint64_t size);

#endif
