// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_path.h"

#define MAX_STEPS		400
#define MAX_BRANCHES		48
#define MAX_COMPILED_STEPS	4000
#define PLT_PUSH_SIZE		6

static struct term plus(struct term sum, int64_t offset)
{
	return sum.kind == TERM_SUM ? (struct term){ TERM_SUM, sum.base, sum.offset + offset } :
				      (struct term){};
}

static struct term load(const struct path *path, struct term address)
{
	if (address.kind != TERM_SUM)
		return (struct term){};
	if (path->slot.kind == TERM_SUM && path->slot.base == address.base &&
	    path->slot.offset == address.offset)
		return path->saved;
	return (struct term){ TERM_LOADED, address.base, address.offset };
}

static struct term *tracked(struct path *path, ZydisRegister reg)
{
	switch (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg)) {
	case ZYDIS_REGISTER_RSP:
		return &path->sp;
	case ZYDIS_REGISTER_RBP:
		return &path->bp;
	default:
		return NULL;
	}
}

static struct term *target_of(struct path *path, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? tracked(path, operand->reg.value) :
							      NULL;
}

static struct term address_of(struct path *path, const ZydisDecodedOperand *operand)
{
	struct term *base = NULL;

	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operand->mem.index)
		base = tracked(path, operand->mem.base);
	return base ? plus(*base, operand->mem.disp.value) : (struct term){};
}

static struct term result_of(struct path *path, const struct x86_instruction *instruction,
			     struct term old)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	bool constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	const struct term *reg = target_of(path, source);

	switch (instruction->head.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		return constant ? plus(old, source->imm.value.s) : (struct term){};
	case ZYDIS_MNEMONIC_SUB:
		return constant ? plus(old, -source->imm.value.s) : (struct term){};
	case ZYDIS_MNEMONIC_LEA:
		return address_of(path, source);
	case ZYDIS_MNEMONIC_MOV:
		return reg ? *reg : load(path, address_of(path, source));
	default:
		return (struct term){};
	}
}

static void store(struct path *path, struct term address, const ZydisDecodedOperand *source)
{
	/* Once a function has saved its caller's value, the register may hold anything. */
	if (target_of(path, source) == &path->bp &&
	    (is_first_bp(path->bp) || !is_first_bp(path->saved))) {
		path->slot = address;
		path->saved = path->bp;
	}
}

static void pop(struct path *path, struct term *target, int64_t word)
{
	struct term value = load(path, path->sp);

	path->sp = plus(path->sp, word);
	path->popped |= path->sp.base != SEP_REG_SP || path->sp.offset > 0;
	if (target)
		*target = value;
}

static void compute(struct path *path, const struct x86_instruction *instruction, int64_t word)
{
	const ZydisDecodedOperand *operands = instruction->operands;

	if (instruction->head.mnemonic == ZYDIS_MNEMONIC_PUSH) {
		path->sp = plus(path->sp, -word);
		path->tampered |= path->popped;
		store(path, path->sp, &operands[0]);
	} else if (instruction->head.mnemonic == ZYDIS_MNEMONIC_POP) {
		pop(path, target_of(path, &operands[0]), word);
	} else if (instruction->head.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		path->sp = path->bp;
		pop(path, &path->bp, word);
	} else if (instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
		   operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY) {
		store(path, address_of(path, &operands[0]), &operands[1]);
	} else {
		for (unsigned int i = 0; i < instruction->head.operand_count; i++) {
			struct term *target = target_of(path, &operands[i]);

			if (target && operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				*target = operands[i].size != 8 * word ? (struct term){} :
					  result_of(path, instruction, *target);
		}
	}
}

static void branch(struct search *search, const struct path *path, uint64_t address)
{
	for (unsigned int i = 0; i < search->nr_branches; i++) {
		if (search->branches[i].address == address)
			return;
	}
	if (search->nr_branches < search->max_branches) {
		search->branches[search->nr_branches] = *path;
		search->branches[search->nr_branches++].address = address;
	}
}

/* "mov %rsp, %rbp", with the caller's frame pointer on top of the stack or about to be. */
static bool is_prologue(struct path *path, const struct x86_instruction *instruction, int64_t word)
{
	return instruction->head.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       target_of(path, &instruction->operands[0]) == &path->bp &&
	       target_of(path, &instruction->operands[1]) == &path->sp &&
	       path->sp.base == SEP_REG_SP && (!path->sp.offset || path->sp.offset == -word);
}

/* The PLT pushes a number and then a word of the GOT, before its jump at @address. */
static bool is_lazy_binding(struct x86_code *code, uint64_t address)
{
	struct x86_instruction push;

	return x86_decode(code, address - PLT_PUSH_SIZE, &push) &&
	       push.head.mnemonic == ZYDIS_MNEMONIC_PUSH && push.head.length == PLT_PUSH_SIZE &&
	       push.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
}

static enum outcome leave(struct search *search, struct path *path,
			  const struct x86_instruction *jump)
{
	const ZydisDecodedOperand *target = jump->operands;

	if (target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.index)
		return LOST;
	if (is_lazy_binding(search->code, path->address - jump->head.length))
		path->sp = plus(path->sp, 2 * (int64_t)search->code->word);
	path->by_register = target->type == ZYDIS_OPERAND_TYPE_REGISTER;
	return LEAVES;
}

static enum outcome change_frame(const struct search *search, struct path *path,
				 const struct x86_instruction *instruction)
{
	int64_t word = search->code->word;

	if (!search->compiled && is_prologue(path, instruction, word)) {
		path->sp = plus(path->sp, word);
		return path->after_call ? LOST : RETURNS;
	}
	compute(path, instruction, word);
	/* Compilers pop the arguments of one call and push those of the next. */
	path->popped &= !search->compiled;
	/* After alloca(), the frame pointer will bring the stack pointer back. */
	return path->sp.kind == TERM_SUM || (search->compiled && path->bp.kind == TERM_SUM) ?
	       GOES_ON : LOST;
}

enum outcome x86_path_step(struct search *search, struct path *path)
{
	bool just_called = path->just_called;
	struct x86_instruction instruction;
	struct x86_effect effect;

	if (search->code->decoded >= search->last_step)
		return LOST;
	effect = x86_effect_at(search->code, path->address, &instruction);
	path->address += effect.length;
	path->just_called = effect.kind == EFFECT_CALL;
	switch (effect.kind) {
	case EFFECT_NONE:
	case EFFECT_SYSCALL:
		return GOES_ON;
	case EFFECT_PADDING:
		/* Padding may end a function, but compilers align loops with it too. */
		return (search->compiled ? just_called : path->after_call) ? LOST : GOES_ON;
	case EFFECT_RETURN:
		return RETURNS;
	case EFFECT_CALL:
		if (!path->after_call)
			path->at_call = path->sp;
		path->after_call = true;
		branch(search, path, path->address);
		return CALLS;
	case EFFECT_BRANCH:
	case EFFECT_JUMP:
		branch(search, path, path->address + (uint64_t)(int64_t)effect.distance);
		return effect.kind == EFFECT_BRANCH ? GOES_ON : LOST;
	case EFFECT_INDIRECT_JUMP:
		return leave(search, path, &instruction);
	case EFFECT_FRAME:
	case EFFECT_SWITCH:
		return change_frame(search, path, &instruction);
	default:
		return LOST;
	}
}

void x86_search_begin(struct search *search, uint64_t address, bool after_call)
{
	struct path start = {
		.sp = { TERM_SUM, SEP_REG_SP, 0 },
		.bp = { TERM_SUM, SEP_REG_BP, 0 },
		.after_call = after_call,
		.just_called = after_call,
	};

	if (after_call)
		start.at_call = start.sp;
	search->nr_branches = 0;
	branch(search, &start, address);
}

void x86_search_init(struct search *search, struct x86_code *code, bool compiled)
{
	search->code = code;
	search->last_step = code->decoded + (compiled ? MAX_COMPILED_STEPS : MAX_STEPS);
	search->max_branches = compiled ? MAX_COMPILED_BRANCHES : MAX_BRANCHES;
	search->compiled = compiled;
}
