// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for code that no table covers: assembly, linkers' stubs, V8's built-ins, stripped Go.
 * Follows the code forwards, along both ways of each branch, and keeps track
 * of the stack and frame pointers until it meets a return or a prologue.
 */
#include "unwind/x86_decode.h"

#define MAX_STEPS	400
#define MAX_BRANCHES	48
#define PLT_PUSH_SIZE	6

enum term_kind { TERM_UNKNOWN, TERM_SUM, TERM_LOADED };

/* What the register @base had at the start, plus @offset; or the memory there. */
struct term {
	enum term_kind kind;
	unsigned int base;
	int64_t offset;
};

struct path {
	uint64_t address;
	struct term sp, bp;
	struct term slot, saved;	/* where the frame pointer was stored, and what it was */
	bool after_call;		/* which may never return, with another function next */
	bool popped, tampered;		/* a push after a pop can replace the return address */
};

enum outcome { GOES_ON, RETURNS, LEAVES, CALLS, LOST };

struct search {
	struct x86_code *code;
	struct path branches[MAX_BRANCHES];
	unsigned int nr_branches;
};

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
	if (target_of(path, source) == &path->bp) {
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
	if (search->nr_branches < MAX_BRANCHES) {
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

static enum outcome step(struct search *search, struct path *path)
{
	int64_t word = search->code->word;
	struct x86_instruction instruction;
	const ZydisDecodedOperand *first = instruction.operands;

	if (search->code->decoded >= MAX_STEPS ||
	    !x86_decode(search->code, path->address, &instruction))
		return LOST;
	path->address += instruction.head.length;
	switch (instruction.head.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return RETURNS;
	case ZYDIS_CATEGORY_CALL:
		path->after_call = true;
		branch(search, path, path->address);
		return CALLS;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.index)
			return LOST;
		if (first->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
			if (is_lazy_binding(search->code, path->address - instruction.head.length))
				path->sp = plus(path->sp, 2 * word);
			return LEAVES;
		}
		branch(search, path, path->address + first->imm.value.u);
		return instruction.head.meta.category == ZYDIS_CATEGORY_COND_BR ? GOES_ON : LOST;
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		return path->after_call ? LOST : GOES_ON;
	default:
		break;
	}
	if (instruction.head.mnemonic == ZYDIS_MNEMONIC_INT3 ||
	    instruction.head.mnemonic == ZYDIS_MNEMONIC_UD2 ||
	    instruction.head.mnemonic == ZYDIS_MNEMONIC_HLT)
		return LOST;
	if (is_prologue(path, &instruction, word)) {
		path->sp = plus(path->sp, word);
		return path->after_call ? LOST : RETURNS;
	}
	compute(path, &instruction, word);
	return path->sp.kind == TERM_SUM ? GOES_ON : LOST;
}

/* @path has come to where the return address is on top of the stack. */
static bool conclude(const struct path *path, int32_t word, struct unwind_rule *rule)
{
	struct register_rule bp = { .reg = SEP_REG_BP, .kind = REGISTER_UNDEFINED };
	int64_t cfa = path->sp.offset + word;

	if (path->tampered || path->sp.kind != TERM_SUM || cfa != (int32_t)cfa ||
	    (path->sp.base == SEP_REG_SP && path->sp.offset < 0))
		return false;
	if (path->bp.kind == TERM_LOADED && path->bp.base == path->sp.base) {
		bp.kind = REGISTER_AT_OFFSET;
		bp.value = (int32_t)(path->bp.offset - cfa);
	} else if (path->bp.kind == TERM_SUM && path->bp.base == SEP_REG_BP && !path->bp.offset) {
		bp.kind = REGISTER_SAME;
	}
	rule->kind = RULE_INFERRED;
	rule->cfa = (struct register_rule){ .kind = REGISTER_IN_REGISTER, .base = path->sp.base,
					    .value = (int32_t)cfa };
	rule->registers[0] = bp;
	rule->registers[1] = (struct register_rule){ .reg = SEP_REG_IP, .kind = REGISTER_AT_OFFSET,
						     .value = -word };
	rule->count = 2;
	return true;
}

void x86_infer_rule(struct x86_code *code, uint64_t address, bool after_call,
		    struct unwind_rule *rule)
{
	const struct path start = {
		.sp = { TERM_SUM, SEP_REG_SP, 0 },
		.bp = { TERM_SUM, SEP_REG_BP, 0 },
		.after_call = after_call,
	};
	struct search search = { .code = code };
	bool is_leaf = !after_call;
	struct path leaving = {};

	branch(&search, &start, address);
	for (unsigned int i = 0; i < search.nr_branches; i++) {
		struct path path = search.branches[i];
		enum outcome outcome;

		do
			outcome = step(&search, &path);
		while (outcome == GOES_ON);
		if (outcome == RETURNS && conclude(&path, (int32_t)code->word, rule))
			return;
		if (outcome == LEAVES)
			leaving = path;
		is_leaf &= outcome != CALLS;
	}
	/* A stub or an interpreter's handler ends in a jump through a pointer. */
	if (is_leaf && code->decoded < MAX_STEPS)
		conclude(&leaving, (int32_t)code->word, rule);
}
