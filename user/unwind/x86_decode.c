// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_decode.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_STARTUP_SIZE	128
#define MAX_SWITCH_SIZE		512
#define MAX_FUNCTION_SIZE	4096
#define MAX_CALL_SIZE		7	/* without prefixes */
#define DIRECT_CALL_SIZE	5
#define READ_AHEAD		256

#define OPCODE_LOAD		0x8b
#define OPCODE_MOVE_CONSTANT	0xb8
#define OPCODES_STORE		"\x89\xc7\x8c\x20\x21"	/* the moves to a ModRM operand */
#define MODRM_SP		4
#define REX_W			0x48
#define REX_R			4
#define REX_X			2
#define REX_B			1
#define OPCODE_NOP		0x90
#define OPCODE_INT3		0xcc
#define OPCODE_CALL		0xe8
#define OPCODE_GROUP_5		0xff

/* Past the ends of the segment are zeroes. NULL if the file cannot be read. */
static const uint8_t *fetch(struct x86_code *code, uint64_t address, size_t size)
{
	uint64_t at = address - code->segment->p_vaddr, left = code->segment->p_filesz - at;
	uint64_t skip = address - code->window_start;

	if (at >= code->segment->p_filesz)
		return NULL;
	if (skip >= code->window_size || size > code->window_size - skip) {
		size = MIN(size + READ_AHEAD, sizeof(code->window));
		memset(code->window, 0, size);
		code->window_size = 0;
		if (pread(code->fd, code->window, MIN(left, size),
			  (off_t)(code->segment->p_offset + at)) <= 0)
			return NULL;
		code->window_start = address;
		code->window_size = size;
	}
	return code->window + (address - code->window_start);
}

bool x86_decode(struct x86_code *code, uint64_t address, struct x86_instruction *instruction)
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

bool x86_has_bytes(struct x86_code *code, uint64_t address, const void *bytes, size_t size)
{
	const uint8_t *found = fetch(code, address, size);

	return found && !memcmp(found, bytes, size);
}

/* The size of the call through a pointer that starts with these three @bytes, or 0. */
static inline unsigned int indirect_call_size(const uint8_t *bytes)
{
	unsigned int mode = bytes[1] >> 6, operation = bytes[1] >> 3 & 7, base = bytes[1] & 7;
	bool has_index = base == MODRM_SP;

	/* Operation 2 is a near call, and 3 a far one, whose target cannot be in a register. */
	if (bytes[0] != OPCODE_GROUP_5 || (operation != 2 && operation != 3))
		return 0;
	if (mode == 3)
		return operation == 2 ? 2 : 0;
	if (mode == 2 || (mode == 0 && (has_index ? bytes[2] & 7 : base) == 5))
		return 2 + has_index + 4;
	return 2 + has_index + mode;
}

unsigned int x86_flags_before(struct x86_code *code, uint64_t address)
{
	uint8_t bytes[MAX_CALL_SIZE + 1] = {}, *end = bytes + MAX_CALL_SIZE;
	uint64_t room = address - code->segment->p_vaddr;
	size_t count = MIN(room, MAX_CALL_SIZE);
	const uint8_t *found = fetch(code, address - count, count);

	if (!found)
		return 0;
	memcpy(end - count, found, count);
	for (unsigned int size = 2; size <= count; size++) {
		if (indirect_call_size(end - size) == size)
			return RULE_INDIRECT;
	}
	if (end[-DIRECT_CALL_SIZE] == OPCODE_CALL)
		return 0;
	if (!memcmp(end - 2, "\x0f\x05", 2) || !memcmp(end - 2, "\xcd\x80", 2))
		return RULE_NO_CALL | RULE_SYSCALL;
	return RULE_NO_CALL;
}

static bool is_goexit(const uint8_t *bytes)
{
	return bytes[0] == OPCODE_NOP && bytes[1] == OPCODE_CALL && bytes[6] == OPCODE_NOP;
}

void x86_mark_calls(struct x86_code *code, uint64_t start, size_t size, bool in_libc,
		    uint8_t *numbers)
{
	size_t before = MIN(start - code->segment->p_vaddr, MAX_CALL_SIZE - 1);
	const uint8_t *bytes = fetch(code, start - before, before + size + MAX_CALL_SIZE), *end;

	if (!bytes) {
		memset(numbers, 0, size);
		return;
	}
	/* This is the costliest loop of a block, so it leaves the searching to memchr(). */
	end = bytes + before + size + 1;
	for (const uint8_t *at = bytes; (at = memchr(at, OPCODE_CALL, (size_t)(end - at))); at++) {
		size_t index = (size_t)(at - bytes) - before;

		if (index - 1 < size && is_goexit(at - 1))
			numbers[index - 1] = 0;
		if (index + DIRECT_CALL_SIZE - 1 < size)
			numbers[index + DIRECT_CALL_SIZE - 1] |= RULE_BLOCK_CALL;
	}
	for (const uint8_t *at = bytes; (at = memchr(at, OPCODE_GROUP_5, (size_t)(end - at)));
	     at++) {
		size_t length = indirect_call_size(at),
		       last = (size_t)(at - bytes) - before + length - 1;

		if (length && last < size)
			numbers[last] = in_libc ? 0 : numbers[last] | RULE_BLOCK_CALL;
	}
}

uint64_t x86_callee(struct x86_code *code, uint64_t address)
{
	const uint8_t *bytes = fetch(code, address - DIRECT_CALL_SIZE, DIRECT_CALL_SIZE);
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
bool x86_is_startup(struct x86_code *code, uint64_t entry, uint64_t address)
{
	struct x86_instruction instruction;
	bool called = false;

	if (address - entry >= MAX_STARTUP_SIZE)
		return false;
	for (uint64_t at = entry; x86_decode(code, at, &instruction);) {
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

bool x86_is_goexit(struct x86_code *code, uint64_t address)
{
	const uint8_t *bytes = fetch(code, address - 1, 7);

	return bytes && is_goexit(bytes);
}

bool x86_follows_padding(struct x86_code *code, uint64_t address)
{
	const uint8_t *bytes = fetch(code, address - 1, 2);

	return bytes && !(address % 16) && bytes[0] == OPCODE_INT3 && bytes[1] != OPCODE_INT3;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister in_64bit,
			ZydisRegister in_32bit)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       (operand->reg.value == in_64bit || operand->reg.value == in_32bit);
}

bool x86_loads_stack(const struct x86_instruction *instruction)
{
	return instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       instruction->head.operand_width == instruction->head.stack_width &&
	       is_register(&instruction->operands[0], ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_ESP) &&
	       !is_register(&instruction->operands[1], ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_EBP);
}

unsigned int x86_count_switches(struct x86_code *code, uint64_t start, uint64_t address)
{
	struct x86_instruction instruction;
	unsigned int count = 0;

	if (address - start > MAX_SWITCH_SIZE)
		return 0;
	for (uint64_t at = start; x86_decode(code, at, &instruction);) {
		at += instruction.head.length;
		if (at > address)
			break;
		count += x86_loads_stack(&instruction);
	}
	return count;
}

/* Whether two @bytes could begin a move to the stack pointer. Other prefixes make it one to R12. */
static bool may_load_stack(const uint8_t *bytes, uint8_t prefix)
{
	if (bytes[0] == OPCODE_LOAD)
		return (bytes[1] >> 3 & 7) == MODRM_SP && (prefix & ~(REX_X | REX_B)) == REX_W;
	return (prefix & ~(REX_R | REX_X)) == REX_W &&
	       (bytes[0] == OPCODE_MOVE_CONSTANT + MODRM_SP ||
		((bytes[1] & 0xc7) == (0xc0 | MODRM_SP) && bytes[0] &&
		 strchr(OPCODES_STORE, bytes[0])));
}

bool x86_may_switch_stack(struct x86_code *code, uint64_t start, size_t size)
{
	const uint8_t *bytes = fetch(code, start, size + 1);

	for (size_t at = code->word == 8; bytes && at < size; at++) {
		if (may_load_stack(bytes + at, code->word == 8 ? bytes[at - 1] : REX_W))
			return true;
	}
	return false;
}

/* Most functions have no such bytes, and need not be decoded. */
bool x86_ever_switches_stack(struct x86_code *code, uint64_t start, uint64_t size)
{
	size_t most = MIN(size - 1, MAX_SWITCH_SIZE);

	return x86_may_switch_stack(code, start, most) &&
	       x86_count_switches(code, start, start + most);
}

bool x86_never_returns(struct x86_code *code, uint64_t start, uint64_t size)
{
	struct x86_instruction instruction;

	if (size > MAX_FUNCTION_SIZE)
		return false;
	for (uint64_t at = 0; at < size; at += instruction.head.length) {
		if (!x86_decode(code, start + at, &instruction) ||
		    instruction.head.meta.category == ZYDIS_CATEGORY_RET)
			return false;
	}
	return true;
}
