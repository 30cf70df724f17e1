/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code that leaves for another frame without returning: the end of a throw, longjmp() and
 * setcontext(). For a few instructions its tables, or its frame pointer, lead to the frame that it
 * is going to, or to nonsense. Neither is its caller.
 */
#ifndef SEP_UNWIND_X86_LONGJMP_H
#define SEP_UNWIND_X86_LONGJMP_H

#include "unwind/elf_tables.h"
#include "unwind/x86_decode.h"

/* Whether @rule, which @function's table gives for @address, is wrong for that reason. */
bool x86_jump_misleads_table(const struct unwind_table *table, struct x86_code *code,
			     const struct cfi_function *function, uint64_t address, bool exact,
			     const struct unwind_rule *rule);

/* It can be wrong only if one of these holds. */
bool x86_jump_may_mislead_rule(const struct unwind_rule *rule, unsigned int word);
bool x86_jump_may_mislead_function(const struct unwind_table *table, struct x86_code *code,
				   const struct cfi_function *function);

/* Whether code without a table runs straight from @address to a load of the stack pointer. */
bool x86_jump_is_ahead(struct x86_code *code, uint64_t address);

#endif
