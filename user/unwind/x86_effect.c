// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_effect.h"

static bool is_frame_register(const ZydisDecodedOperand *operand)
{
	ZydisRegister reg;

	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
	return reg == ZYDIS_REGISTER_RSP || reg == ZYDIS_REGISTER_RBP;
}

static bool changes_frame(const struct x86_instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;

	for (unsigned int i = 0; i < instruction->head.operand_count; i++) {
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    is_frame_register(&operands[i]))
			return true;
	}
	return instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY && is_frame_register(&operands[1]);
}

static enum x86_effect_kind kind_of(const struct x86_instruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->head.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
	    mnemonic == ZYDIS_MNEMONIC_HLT)
		return EFFECT_TRAP;
	if (mnemonic == ZYDIS_MNEMONIC_SYSCALL || mnemonic == ZYDIS_MNEMONIC_INT)
		return EFFECT_SYSCALL;
	switch (instruction->head.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return EFFECT_RETURN;
	case ZYDIS_CATEGORY_CALL:
		return EFFECT_CALL;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (instruction->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return EFFECT_INDIRECT_JUMP;
		return instruction->head.meta.category == ZYDIS_CATEGORY_COND_BR ? EFFECT_BRANCH :
										   EFFECT_JUMP;
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return EFFECT_PADDING;
	default:
		break;
	}
	if (x86_loads_stack(instruction))
		return EFFECT_SWITCH;
	return changes_frame(instruction) ? EFFECT_FRAME : EFFECT_NONE;
}

struct x86_effect x86_effect_at(struct x86_code *code, uint64_t address,
				struct x86_instruction *instruction)
{
	struct x86_effect *slot =
		code->effects ? &code->effects[address % X86_CACHED_EFFECTS] : NULL;
	struct x86_effect effect = { .address = address };
	struct x86_instruction unwanted;

	if (slot && slot->kind && slot->address == address &&
	    (slot->kind < EFFECT_INDIRECT_JUMP || !instruction)) {
		code->decoded++;
		return *slot;
	}
	instruction = instruction ?: &unwanted;
	if (!x86_decode(code, address, instruction))
		return effect;
	effect.kind = kind_of(instruction);
	effect.length = instruction->head.length;
	if (effect.kind == EFFECT_BRANCH || effect.kind == EFFECT_JUMP)
		effect.distance = (int32_t)instruction->operands[0].imm.value.s;
	if (slot)
		*slot = effect;
	return effect;
}
