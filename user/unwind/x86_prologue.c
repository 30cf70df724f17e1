// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_prologue.h"

#include "unwind/x86_frame.h"

#define MAX_INSTRUCTIONS 20000

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

/* By how much it lowers SP, if it adds or subtracts a constant; or 0. */
static int64_t allocation_of(const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	ZydisMnemonic mnemonic = instruction->head.mnemonic;

	if ((mnemonic != ZYDIS_MNEMONIC_SUB && mnemonic != ZYDIS_MNEMONIC_ADD) ||
	    !is_register(&operands[0], ZYDIS_REGISTER_RSP) ||
	    operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return 0;
	return mnemonic == ZYDIS_MNEMONIC_SUB ? operands[1].imm.value.s : -operands[1].imm.value.s;
}

static bool sets_pointer(const struct x86_instruction *instruction)
{
	return instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       is_register(&instruction->operands[0], ZYDIS_REGISTER_RBP) &&
	       is_register(&instruction->operands[1], ZYDIS_REGISTER_RSP);
}

/* As alloca() and a realignment do. An epilogue sets it from BP. */
static bool computes_stack_pointer(const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;

	return instruction->head.operand_count_visible == 2 &&
	       is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
	       operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
	       !allocation_of(instruction) && !is_register(&operands[1], ZYDIS_REGISTER_RBP) &&
	       !(operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		 operands[1].mem.base == ZYDIS_REGISTER_RBP &&
		 instruction->head.mnemonic == ZYDIS_MNEMONIC_LEA);
}

/* The prologue ends with its allocation, or at a call. What lowers SP later may not have run. */
struct x86_prologue x86_read_prologue(struct x86_code *code, uint64_t start, uint64_t size)
{
	struct x86_prologue prologue = {};
	struct x86_instruction instruction;
	bool has_ended = false;
	uint64_t at = start;

	for (int left = MAX_INSTRUCTIONS; at - start < size; at += instruction.head.length) {
		int64_t lowered;

		if (!left-- || !x86_decode(code, at, &instruction))
			return prologue;
		if (!prologue.sets_pointer) {
			prologue.sets_pointer = sets_pointer(&instruction);
			continue;
		}
		lowered = instruction.head.mnemonic == ZYDIS_MNEMONIC_PUSH ?
			  8 : allocation_of(&instruction);
		if (computes_stack_pointer(&instruction) || (lowered > 0 && has_ended) ||
		    prologue.height + lowered > X86_MAX_FRAME_SIZE)
			return prologue;
		prologue.height += lowered > 0 ? (int32_t)lowered : 0;
		has_ended |= allocation_of(&instruction) ||
			     instruction.head.meta.category == ZYDIS_CATEGORY_CALL;
	}
	prologue.is_fixed = true;
	return prologue;
}
