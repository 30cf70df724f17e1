// SPDX-License-Identifier: GPL-2.0
#include "unwind/code.h"

#include <string.h>
#include <unistd.h>

#define MAX_STARTUP_SIZE	128
#define MAX_SWITCH_SIZE		512
#define MAX_FUNCTION_SIZE	4096
#define MAX_CALL_SIZE		7	/* without prefixes */

#define OPCODE_NOP		0x90
#define OPCODE_INT3		0xcc
#define OPCODE_CALL		0xe8
#define OPCODE_GROUP_5		0xff

/* Past the ends of the segment are zeroes. NULL if the file cannot be read. */
static const uint8_t *fetch(struct code *code, uint64_t address, size_t size)
{
	uint64_t at = address - code->segment->p_vaddr, left = code->segment->p_filesz - at;
	uint64_t skip = address - code->window_start;

	if (at >= code->segment->p_filesz)
		return NULL;
	if (skip >= code->window_size || size > code->window_size - skip) {
		memset(code->window, 0, sizeof(code->window));
		code->window_size = 0;
		if (pread(code->fd, code->window,
			  left < sizeof(code->window) ? left : sizeof(code->window),
			  (off_t)(code->segment->p_offset + at)) <= 0)
			return NULL;
		code->window_start = address;
		code->window_size = sizeof(code->window);
	}
	return code->window + (address - code->window_start);
}

bool code_decode(struct code *code, uint64_t address, struct instruction *instruction)
{
	const uint8_t *bytes = fetch(code, address, ZYDIS_MAX_INSTRUCTION_LENGTH);
	ZydisDecoder decoder;

	if (code->word == 4)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	code->decoded++;
	return bytes &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, ZYDIS_MAX_INSTRUCTION_LENGTH,
						   &instruction->head, instruction->operands));
}

static bool is_indirect_call(struct code *code, const uint8_t *bytes, uint64_t address,
			     unsigned int size)
{
	struct instruction instruction;

	return bytes[0] == OPCODE_GROUP_5 && code_decode(code, address, &instruction) &&
	       instruction.head.mnemonic == ZYDIS_MNEMONIC_CALL && instruction.head.length == size;
}

unsigned int code_before(struct code *code, uint64_t address)
{
	uint8_t bytes[MAX_CALL_SIZE] = {}, *end = bytes + sizeof(bytes);
	uint64_t room = address - code->segment->p_vaddr;
	size_t count = room < sizeof(bytes) ? room : sizeof(bytes);
	const uint8_t *found = fetch(code, address - count, count);

	if (!found)
		return 0;
	memcpy(end - count, found, count);
	for (unsigned int size = 2; size <= count; size++) {
		if (is_indirect_call(code, end - size, address - size, size))
			return RULE_INDIRECT;
	}
	if (end[-5] == OPCODE_CALL)
		return 0;
	if (!memcmp(end - 2, "\x0f\x05", 2) || !memcmp(end - 2, "\xcd\x80", 2))
		return RULE_NO_CALL | RULE_SYSCALL;
	return RULE_NO_CALL;
}

uint64_t code_callee(struct code *code, uint64_t address)
{
	const uint8_t *bytes = fetch(code, address - 5, 5);
	int32_t distance;

	if (!bytes || bytes[0] != OPCODE_CALL)
		return 0;
	memcpy(&distance, bytes + 1, sizeof(distance));
	return address + (uint64_t)(int64_t)distance;
}

/*
 * A library's entry point can be any function. The start of a process makes a
 * call, and has no branch and nothing to return to.
 */
bool code_is_startup(struct code *code, uint64_t entry, uint64_t address)
{
	struct instruction instruction;
	bool called = false;

	if (address - entry >= MAX_STARTUP_SIZE)
		return false;
	for (uint64_t at = entry; code_decode(code, at, &instruction);) {
		ZydisInstructionCategory category = instruction.head.meta.category;

		if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_COND_BR)
			break;
		at += instruction.head.length;
		called |= category == ZYDIS_CATEGORY_CALL;
		if (called && at > address)
			return true;
		if (category == ZYDIS_CATEGORY_UNCOND_BR || at - entry >= MAX_STARTUP_SIZE ||
		    instruction.head.mnemonic == ZYDIS_MNEMONIC_HLT)
			break;
	}
	return false;
}

bool code_is_goexit(struct code *code, uint64_t address)
{
	const uint8_t *bytes = fetch(code, address - 1, 7);

	return bytes && bytes[0] == OPCODE_NOP && bytes[1] == OPCODE_CALL && bytes[6] == OPCODE_NOP;
}

bool code_is_padded(struct code *code, uint64_t address)
{
	const uint8_t *bytes = fetch(code, address - 1, 2);

	return bytes && !(address % 16) && bytes[0] == OPCODE_INT3 && bytes[1] != OPCODE_INT3;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wide,
			ZydisRegister narrow)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       (operand->reg.value == wide || operand->reg.value == narrow);
}

bool instruction_loads_stack(const struct instruction *instruction)
{
	return instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       is_register(&instruction->operands[0], ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_ESP) &&
	       !is_register(&instruction->operands[1], ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_EBP);
}

bool code_switches_stack(struct code *code, uint64_t start, uint64_t address)
{
	struct instruction instruction;

	if (address - start > MAX_SWITCH_SIZE)
		return false;
	for (uint64_t at = start; code_decode(code, at, &instruction);) {
		at += instruction.head.length;
		if (at > address)
			break;
		if (instruction_loads_stack(&instruction))
			return true;
	}
	return false;
}

bool code_never_returns(struct code *code, uint64_t start, uint64_t size)
{
	struct instruction instruction;

	if (size > MAX_FUNCTION_SIZE)
		return false;
	for (uint64_t at = 0; at < size; at += instruction.head.length) {
		if (!code_decode(code, start + at, &instruction) ||
		    instruction.head.meta.category == ZYDIS_CATEGORY_RET)
			return false;
	}
	return true;
}
