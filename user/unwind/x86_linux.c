// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_linux.h"

#include <dwarf.h>

#include "base/util.h"

#define MCONTEXT_OFFSET		40	/* in a struct ucontext */
#define MAX_THREAD_START	32

#define MATCHES(code, address, bytes) x86_has_bytes(code, address, bytes, sizeof(bytes) - 1)

/* "mov $__NR_rt_sigreturn, %rax" or the same to %eax, and then "syscall". */
#define LONG_SIGRETURN		"\x48\xc7\xc0\x0f\0\0\0\x0f\x05"
#define SHORT_SIGRETURN		"\xb8\x0f\0\0\0\x0f\x05"

bool x86_is_sigreturn(struct x86_code *code, uint64_t address)
{
	return code->word == 8 &&
	       (MATCHES(code, address - 7, LONG_SIGRETURN) ||
		MATCHES(code, address - 5, SHORT_SIGRETURN) ||
		MATCHES(code, address, LONG_SIGRETURN) || MATCHES(code, address, SHORT_SIGRETURN));
}

/* Appends the expression for the stack pointer plus @offset, which is below 8,192. */
static struct register_rule add_slot(struct unwind_rule *rule, size_t *used, unsigned int offset)
{
	struct register_rule slot = { .kind = REGISTER_AT_EXPRESSION, .value = (int32_t)*used };

	rule->code[(*used)++] = DW_OP_breg0 + SEP_REG_SP;
	if (offset >= 0x40) {
		rule->code[(*used)++] = 0x80 | (offset & 0x7f);
		offset >>= 7;
	}
	rule->code[(*used)++] = (uint8_t)offset;
	slot.size = (uint8_t)(*used - (size_t)slot.value);
	return slot;
}

/* The handler has returned, so the stack pointer is at the struct ucontext. */
void x86_make_signal_rule(struct unwind_rule *rule)
{
	/* Each register's index in a struct sigcontext, by enum sep_register. */
	static const uint8_t places[SEP_NR_REGS] = {
		13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16
	};
	size_t used = 0;

	rule_reset(rule, RULE_TABLE);
	rule->flags |= RULE_SIGNAL;
	rule->cfa = add_slot(rule, &used, MCONTEXT_OFFSET + 8 * places[SEP_REG_SP]);
	rule->code[used++] = DW_OP_deref;
	rule->cfa.kind = REGISTER_IS_EXPRESSION;
	rule->cfa.size++;
	for (unsigned int reg = 0; reg < SEP_NR_REGS; reg++) {
		rule->registers[reg] = add_slot(rule, &used, MCONTEXT_OFFSET + 8 * places[reg]);
		rule->registers[reg].reg = reg;
	}
	rule->count = SEP_NR_REGS;
}

/*
 * "syscall; test %eax, %eax; jnz 1f; xor %ebp, %ebp": the parent jumps over the rest, and the child
 * clears the frame pointer, as the ABI asks of an outermost frame.
 */
bool x86_is_thread_start(struct x86_code *code, uint64_t address)
{
	struct x86_instruction jump;

	for (uint64_t at = address - MAX_THREAD_START; code->word == 8 && at != address + 1; at++) {
		if (MATCHES(code, at - 6, "\x0f\x05\x85\xc0\x75") &&
		    MATCHES(code, at, "\x31\xed") && x86_decode(code, at - 2, &jump))
			return (int64_t)(address - at) < jump.operands[0].imm.value.s;
	}
	return false;
}
