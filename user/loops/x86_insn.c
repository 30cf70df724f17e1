// SPDX-License-Identifier: GPL-2.0
/* Decodes x86 instructions with Zydis. */
#include <Zydis/Zydis.h>
#include <sys/param.h>

#include "loops/x86_mnemonics.h"

/* What a call may change: rax, rcx, rdx, rsi, rdi, r8 to r11, and all but the general registers. */
#define CALL_CLOBBERS	((REG_BIT(NR_REGS) - 1 - GENERAL_REGS) | 0x0fc7)
#define CALL_CLOBBERS_32 ((REG_BIT(NR_REGS) - 1 - GENERAL_REGS) | 0x0007)
#define TILE_ROW_BITS	512

struct decoder {
	ZydisDecoder zydis;
	struct mnemonic mnemonics[ZYDIS_MNEMONIC_MAX_VALUE + 1][2];

	/* The instruction at hand. */
	ZydisDecodedInstruction raw;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static const struct linear no_terms = { .regs = { REG_NONE, REG_NONE } };

struct decoder *decoder_new(bool is_32_bit)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	ZydisDecoderInit(&decoder->zydis,
			 is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
			 is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	return decoder;
}

static uint8_t number_of(ZydisRegister reg)
{
	uint8_t id = (uint8_t)ZydisRegisterGetId(reg);

	switch (ZydisRegisterGetClass(reg)) {
	case ZYDIS_REGCLASS_GPR8:
		/* ah to bh come between bl and spl. */
		return id < 4 ? id : id - 4;
	case ZYDIS_REGCLASS_GPR16:
	case ZYDIS_REGCLASS_GPR32:
	case ZYDIS_REGCLASS_GPR64:
		return id < NR_GENERAL_REGS ? id : REG_NONE;
	case ZYDIS_REGCLASS_MMX:
	case ZYDIS_REGCLASS_TMM:
	case ZYDIS_REGCLASS_XMM:
	case ZYDIS_REGCLASS_YMM:
	case ZYDIS_REGCLASS_ZMM:
		return REG_VECTOR + id;
	case ZYDIS_REGCLASS_MASK:
		return REG_MASK + id;
	case ZYDIS_REGCLASS_FLAGS:
		return REG_FLAGS;
	default:
		return REG_NONE;
	}
}

static uint16_t vector_bits_of(ZydisRegister reg)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(reg);

	return class == ZYDIS_REGCLASS_MMX ? 64 : class == ZYDIS_REGCLASS_XMM ? 128 :
	       class == ZYDIS_REGCLASS_YMM ? 256 : class == ZYDIS_REGCLASS_ZMM ? 512 :
	       class == ZYDIS_REGCLASS_TMM ? TILE_ROW_BITS : 0;
}

static enum isa isa_of(const ZydisDecodedInstruction *raw, const struct insn *insn)
{
	switch (raw->meta.isa_ext) {
	case ZYDIS_ISA_EXT_X87:
		return ISA_X87;
	case ZYDIS_ISA_EXT_AMX_BF16:
	case ZYDIS_ISA_EXT_AMX_INT8:
	case ZYDIS_ISA_EXT_AMX_TILE:
		return ISA_AMX;
	case ZYDIS_ISA_EXT_AVX512EVEX:
	case ZYDIS_ISA_EXT_AVX512VEX:
		return ISA_AVX512;
	default:
		break;
	}
	if (!insn->vector_bits)
		return ISA_BASE;
	if (raw->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return ISA_AVX512;
	switch (raw->meta.isa_ext) {
	case ZYDIS_ISA_EXT_MMX:
		return ISA_MMX;
	case ZYDIS_ISA_EXT_SSE:
		return ISA_SSE;
	case ZYDIS_ISA_EXT_SSE2:
		return ISA_SSE2;
	case ZYDIS_ISA_EXT_SSE3:
		return ISA_SSE3;
	case ZYDIS_ISA_EXT_SSSE3:
		return ISA_SSSE3;
	case ZYDIS_ISA_EXT_AVX2:
	case ZYDIS_ISA_EXT_AVX2GATHER:
	case ZYDIS_ISA_EXT_AVX_VNNI:
	case ZYDIS_ISA_EXT_FMA:
	case ZYDIS_ISA_EXT_VAES:
	case ZYDIS_ISA_EXT_VPCLMULQDQ:
		return ISA_AVX2;
	default:
		return raw->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? ISA_SSE4 : ISA_AVX;
	}
}

static enum flow flow_of(const ZydisDecodedInstruction *raw, bool is_direct)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
		return FLOW_STOP;
	case ZYDIS_MNEMONIC_XABORT:
		return FLOW_NEXT;
	default:
		break;
	}
	switch (raw->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return is_direct ? FLOW_BRANCH : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT;
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSRET:
		return FLOW_RETURN;
	default:
		return FLOW_NEXT;
	}
}

static struct linear place_of(const struct insn *insn, const ZydisDecodedOperandMem *memory)
{
	uint64_t origin = memory->base == ZYDIS_REGISTER_RIP ? insn_end(insn) : 0;

	return (struct linear){
		.constant = (int64_t)(origin + (uint64_t)memory->disp.value),
		.factors = { 1, memory->scale },
		.regs = { number_of(memory->base), number_of(memory->index) },
	};
}

static void take_memory(struct insn *insn, const ZydisDecodedOperand *operand, bool is_string)
{
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
		insn->sum = place_of(insn, &operand->mem);
		insn->is_sum = true;
		insn->reads |= linear_regs(&insn->sum);
	} else if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN || is_string) {
		insn->place = place_of(insn, &operand->mem);
		insn->memory_bits = operand->size;
		insn->loads |= !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
		insn->stores |= !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
	}
}

static void take_register(struct insn *insn, const ZydisDecodedOperand *operand)
{
	uint8_t reg = number_of(operand->reg.value);

	if (reg == REG_NONE ||
	    (reg == REG_MASK && operand->encoding == ZYDIS_OPERAND_ENCODING_MASK))
		return;
	insn->vector_bits = MAX(insn->vector_bits, vector_bits_of(operand->reg.value));
	insn->is_masked |= operand->encoding == ZYDIS_OPERAND_ENCODING_MASK;
	if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
		insn->reads |= REG_BIT(reg);
	if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return;
	insn->writes |= REG_BIT(reg);
	if (insn->result == REG_NONE)
		insn->result = reg;
}

static uint8_t register_at(const struct decoder *decoder, size_t index)
{
	if (index >= decoder->raw.operand_count ||
	    decoder->operands[index].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return REG_NONE;
	return number_of(decoder->operands[index].reg.value);
}

/* Adds @factor times the operand @index. */
static void add_term(const struct decoder *decoder, struct insn *insn, size_t index, int32_t factor)
{
	const ZydisDecodedOperand *operand = &decoder->operands[index];
	size_t slot = insn->sum.regs[0] != REG_NONE;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		insn->sum.constant = (int64_t)(operand->imm.value.u * (uint64_t)factor);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		insn->loaded_factor = (int8_t)factor;
	} else {
		insn->sum.regs[slot] = register_at(decoder, index);
		insn->sum.factors[slot] = factor;
	}
}

/* The widths of integers are ignored: a counter that wraps around is too rare to matter. */
static bool find_sum(const struct decoder *decoder, struct insn *insn)
{
	const ZydisDecodedOperand *last = &decoder->operands[decoder->raw.operand_count_visible ?
		decoder->raw.operand_count_visible - 1 : 0];
	bool has_constant = last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	ZydisMnemonic mnemonic = decoder->raw.mnemonic;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		add_term(decoder, insn, 1, 1);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		add_term(decoder, insn, 0, 1);
		add_term(decoder, insn, 1, mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
		return true;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		add_term(decoder, insn, 0, 1);
		insn->sum.constant = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
		return true;
	case ZYDIS_MNEMONIC_CMP:
		if (has_constant)
			add_term(decoder, insn, 1, 1);
		return false;
	case ZYDIS_MNEMONIC_NEG:
		add_term(decoder, insn, 0, -1);
		return true;
	case ZYDIS_MNEMONIC_SHL:
		if (!has_constant || last->imm.value.u > 30)
			return false;
		add_term(decoder, insn, 0, 1 << last->imm.value.u);
		return true;
	case ZYDIS_MNEMONIC_IMUL:
		if (!has_constant || insn->loads)
			return false;
		add_term(decoder, insn, 1, (int32_t)last->imm.value.s);
		return true;
	default:
		return false;
	}
}

/* As "xor eax, eax" and "pcmpeqd xmm0, xmm0", whose results do not depend on their operands. */
static bool is_constant_idiom(const struct decoder *decoder, const struct insn *insn)
{
	size_t count = decoder->raw.operand_count_visible;
	const char *name;

	if (count < 2 || insn->is_masked || register_at(decoder, count - 1) == REG_NONE ||
	    decoder->operands[count - 2].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    decoder->operands[count - 1].reg.value != decoder->operands[count - 2].reg.value)
		return false;
	name = ZydisMnemonicGetString(decoder->raw.mnemonic);
	return strstr(name, "xor") || strstr(name, "pcmp") || strstr(name, "psub") ||
	       !strcmp(name, "sub");
}

/* A scalar instruction with one operand copies the upper elements from another, unused. */
static void drop_merged_operand(const struct decoder *decoder, struct insn *insn)
{
	uint8_t source = register_at(decoder, decoder->raw.operand_count_visible - 1U);

	if (insn->vector_bits && !insn->is_packed && !insn->is_masked && !insn->stores &&
	    (insn->operation == OP_CONVERT || insn->operation == OP_ROOT ||
	     insn->operation == OP_MOVE))
		insn->reads = REG_BIT(source) & ~REG_BIT(REG_NONE);
}

static uint8_t addend_of(const struct decoder *decoder)
{
	const char *name = ZydisMnemonicGetString(decoder->raw.mnemonic);
	size_t second = decoder->raw.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? 2 : 1;

	return register_at(decoder, strstr(name, "132") ? second :
				    strstr(name, "213") ? second + 1 : 0);
}

static void classify(struct decoder *decoder, struct insn *insn)
{
	const ZydisDecodedInstruction *raw = &decoder->raw;
	bool is_vector = insn->vector_bits && insn->isa != ISA_AMX;
	struct mnemonic *mnemonic = &decoder->mnemonics[raw->mnemonic][is_vector];

	if (!mnemonic->is_known)
		*mnemonic = mnemonic_describe(ZydisMnemonicGetString(raw->mnemonic), is_vector);
	insn->operation = mnemonic->operation;
	insn->is_packed = insn->vector_bits && !mnemonic->is_scalar;
	insn->element = insn->vector_bits ? mnemonic->element :
			insn->isa == ISA_X87 ? ELEMENT_FLOAT80 :
			element_of_integer(raw->operand_width);
	if (insn->operation == OP_MULTIPLY_ADD)
		insn->addend = addend_of(decoder);
	drop_merged_operand(decoder, insn);
	/* Zydis does not say that movhpd and its like keep the rest of their register. */
	if (insn->operation == OP_SHUFFLE && raw->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	    decoder->operands[0].size < insn->vector_bits)
		insn->reads |= insn->writes;
	if (is_constant_idiom(decoder, insn)) {
		insn->operation = OP_MOVE;
		insn->reads = 0;
		insn->is_sum = !insn->vector_bits;
	} else if (!insn->is_sum) {
		insn->is_sum = find_sum(decoder, insn);
	}
	if (raw->mnemonic == ZYDIS_MNEMONIC_ADD && insn->result == REG_STACK)
		insn->operation = OP_POP;
}

void decoder_decode(struct decoder *decoder, struct bytes bytes, uint64_t address,
		    struct insn *insn)
{
	const ZydisDecodedInstruction *raw = &decoder->raw;
	ZydisInstructionCategory category;

	*insn = (struct insn){
		.address = address, .size = 1, .flow = FLOW_STOP, .place = no_terms,
		.sum = no_terms, .result = REG_NONE, .addend = REG_NONE,
	};
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder->zydis, bytes.at, bytes.left,
						 &decoder->raw, decoder->operands)))
		return;
	category = raw->meta.category;
	insn->size = raw->length;
	insn->is_direct = raw->raw.imm[0].is_relative;
	insn->target = insn->is_direct ? insn_end(insn) + raw->raw.imm[0].value.u : 0;
	insn->flow = flow_of(raw, insn->is_direct);
	if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP)
		insn->operation = OP_NOP;
	if (insn->operation == OP_NOP || category == ZYDIS_CATEGORY_PREFETCH)
		return;
	for (size_t i = 0; i < raw->operand_count; i++) {
		if (decoder->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
			take_register(insn, &decoder->operands[i]);
		else if (decoder->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			take_memory(insn, &decoder->operands[i],
				    category == ZYDIS_CATEGORY_STRINGOP);
	}
	insn->isa = isa_of(raw, insn);
	insn->is_atomic = raw->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
			  raw->mnemonic == ZYDIS_MNEMONIC_PAUSE ||
			  (raw->mnemonic == ZYDIS_MNEMONIC_XCHG && insn->stores);
	classify(decoder, insn);
	if (insn->flow == FLOW_CALL)
		insn->writes = raw->stack_width == 32 ? CALL_CLOBBERS_32 : CALL_CLOBBERS;
	else if (category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP)
		insn->writes &= ~REG_BIT(REG_STACK);
}
