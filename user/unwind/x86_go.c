// SPDX-License-Identifier: GPL-2.0
/*
 * Go runs C code, the vdso and parts of its runtime on the thread's system stack. The assembly that
 * switches there leaves the frame pointer alone, so it still leads to the goroutine's stack.
 */
#include "unwind/x86_go.h"

#include <stdlib.h>

#include "unwind/x86_effect.h"
#include "unwind/x86_frame.h"
#include "unwind/x86_infer.h"
#include "unwind/x86_longjmp.h"

#define MAX_AHEAD	48	/* instructions */
/* Bytes from the switch to the call: in morestack(), which seems to return, and in clone(). */
#define NEAR_SWITCH	16
#define FAR_SWITCH	96
#define NEAR_JUMP	256	/* a longer one leaves these short functions, as to badmcall2() */
#define FRAME_SIZE	16	/* a return address and a frame pointer */

/* C compilers count a 64-bit frame's offsets in units of 8, and Go's linker in units of 4. */
bool x86_go_wrote(const struct unwind_table *table, const struct cfi_function *function,
		  const struct unwind_rule *rule)
{
	return table->is_go && function->cie.data_alignment_factor == -4 &&
	       rule->kind == RULE_TABLE && rule->count == 1 && rule->cfa.base == SEP_REG_SP;
}

/* Before Go 1.21, a prologue first makes room and then stores the frame pointer. */
static bool stores_frame_pointer(struct x86_code *code, uint64_t address, int64_t offset)
{
	struct x86_instruction move;
	const ZydisDecodedOperand *to = &move.operands[0], *from = &move.operands[1];

	return x86_decode(code, address, &move) && move.head.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       from->type == ZYDIS_OPERAND_TYPE_REGISTER && from->reg.value == ZYDIS_REGISTER_RBP &&
	       to->type == ZYDIS_OPERAND_TYPE_MEMORY && to->mem.base == ZYDIS_REGISTER_RSP &&
	       to->mem.disp.value == offset;
}

void x86_go_add_frame(struct x86_code *code, uint64_t address, struct unwind_rule *rule)
{
	if (code->word != 8 || rule->cfa.value < FRAME_SIZE ||
	    stores_frame_pointer(code, address, rule->cfa.value - FRAME_SIZE))
		return;
	rule->registers[rule->count++] = (struct register_rule){
		.reg = SEP_REG_BP, .kind = REGISTER_AT_OFFSET, .value = -FRAME_SIZE };
	rule->flags |= RULE_FRAMED;
}

/* Whether the code from @address on loads the stack pointer, and then returns. */
static bool switches_back(struct x86_code *code, uint64_t address)
{
	bool loaded = false;

	for (int i = 0; i < MAX_AHEAD; i++) {
		struct x86_effect effect = x86_effect_at(code, address, NULL);

		if (effect.kind == EFFECT_RETURN)
			return loaded;
		if (effect.kind == EFFECT_INVALID || effect.kind == EFFECT_TRAP ||
		    effect.kind == EFFECT_INDIRECT_JUMP ||
		    (effect.kind == EFFECT_JUMP && llabs(effect.distance) > NEAR_JUMP))
			break;
		loaded |= effect.kind == EFFECT_SWITCH;
		address += effect.length;
		if (effect.kind == EFFECT_JUMP)
			address += (uint64_t)(int64_t)effect.distance;
	}
	return false;
}

static void lead_back(const struct x86_code *code, struct unwind_rule *rule)
{
	static const struct unwind_rule by_pointer = X86_FRAME_POINTER_RULE(8);
	unsigned int flags = rule->flags & ~RULE_FRAMED;

	if (code->word != 8) {
		rule_reset(rule, RULE_UNREADABLE);
		return;
	}
	*rule = by_pointer;
	rule->kind = RULE_INFERRED;
	rule->flags = flags | RULE_SWITCHES;
}

/*
 * mcall() and morestack() never come back, and their goroutine may be running on another thread by
 * now. The scheduler's stack begins with them, as a new thread's does with clone().
 */
static void end_stack(bool after_call, struct unwind_rule *rule)
{
	rule_reset(rule, after_call ? RULE_OUTERMOST : RULE_UNREADABLE);
}

void x86_go_follow_switch(struct x86_code *code, uint64_t start, uint64_t address, bool after_call,
			  struct unwind_rule *rule)
{
	unsigned int switches = x86_count_switches(code, start, address);

	if (switches && switches_back(code, address + after_call))
		lead_back(code, rule);
	else if (switches % 2)
		end_stack(after_call, rule);
}

/* Whether a switch at @start is the last before @address, and in the same function. */
static bool switches_at(struct x86_code *code, uint64_t start, uint64_t address)
{
	struct x86_effect effect = x86_effect_at(code, start, NULL);

	if (effect.kind != EFFECT_SWITCH || start + effect.length > address)
		return false;
	for (uint64_t at = start + effect.length; at < address; at += effect.length) {
		effect = x86_effect_at(code, at, NULL);
		if (effect.kind == EFFECT_INVALID || effect.kind == EFFECT_TRAP ||
		    effect.kind == EFFECT_RETURN || effect.kind == EFFECT_INDIRECT_JUMP ||
		    effect.kind == EFFECT_SWITCH)
			return false;
	}
	return true;
}

/* Where the instructions start is not known, so each byte is tried. */
static bool has_switched(struct x86_code *code, uint64_t address, size_t distance)
{
	if (!x86_may_switch_stack(code, address - distance, distance))
		return false;
	for (uint64_t start = address - distance; start != address; start++) {
		if (switches_at(code, start, address))
			return true;
	}
	return false;
}

/* What next loads the stack pointer or leaves the function, if no branch is taken. */
static enum x86_effect_kind next_exit(struct x86_code *code, uint64_t address)
{
	for (int i = 0; i < MAX_AHEAD; i++) {
		struct x86_effect effect = x86_effect_at(code, address, NULL);

		if (effect.kind == EFFECT_INVALID || effect.kind == EFFECT_TRAP ||
		    effect.kind == EFFECT_RETURN || effect.kind == EFFECT_CALL ||
		    effect.kind == EFFECT_INDIRECT_JUMP || effect.kind == EFFECT_SWITCH)
			return effect.kind;
		address += effect.length;
		if (effect.kind == EFFECT_JUMP)
			address += (uint64_t)(int64_t)effect.distance;
	}
	return EFFECT_NONE;
}

/*
 * In mcall() before its switch, and in gogo() after it, nothing says where the return address is.
 * They may have no frame, so the frame pointer could pass over their caller.
 */
static bool is_between_stacks(struct x86_code *code, uint64_t address,
			      const struct unwind_rule *rule)
{
	enum x86_effect_kind next = next_exit(code, address);

	if (next == EFFECT_SWITCH)
		return rule->kind != RULE_INFERRED;
	return next == EFFECT_INDIRECT_JUMP && has_switched(code, address, FAR_SWITCH);
}

void x86_go_infer_rule(struct x86_code *code, uint64_t address, bool after_call,
		       struct unwind_rule *rule)
{
	x86_infer_rule(code, address + after_call, after_call, rule);
	if (rule->kind != RULE_INFERRED && switches_back(code, address + after_call))
		lead_back(code, rule);
	else if (!after_call &&
		 (x86_jump_is_ahead(code, address) || is_between_stacks(code, address, rule)))
		rule_reset(rule, RULE_UNREADABLE);
	else if (has_switched(code, address,
			      rule->kind == RULE_INFERRED ? NEAR_SWITCH : FAR_SWITCH))
		end_stack(after_call, rule);
	else if (rule->kind == RULE_INFERRED && rule->registers[0].kind == REGISTER_AT_OFFSET &&
		 rule->registers[0].value == -FRAME_SIZE)
		rule->flags |= RULE_FRAMED;
}
