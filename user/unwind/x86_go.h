/* SPDX-License-Identifier: GPL-2.0 */
/* What Go's tables leave out: where the frame pointer is saved, and each switch of stacks. */
#ifndef SEP_UNWIND_X86_GO_H
#define SEP_UNWIND_X86_GO_H

#include "unwind/elf_tables.h"
#include "unwind/x86_decode.h"

/* Whether Go's linker wrote @rule. A Go program may have C code too. */
bool x86_go_wrote(const struct unwind_table *table, const struct cfi_function *function,
		  const struct unwind_rule *rule);
/* Adds the frame pointer to such a rule, for the instruction at @address. */
void x86_go_add_frame(struct x86_code *code, uint64_t address, struct unwind_rule *rule);
/* Corrects the rule at @address, if its function has switched stacks since @start. */
void x86_go_follow_switch(struct x86_code *code, uint64_t start, uint64_t address, bool after_call,
			  struct unwind_rule *rule);
/* Makes the rule for a program that was stripped of its tables. */
void x86_go_infer_rule(struct x86_code *code, uint64_t address, bool after_call,
		       struct unwind_rule *rule);

#endif
