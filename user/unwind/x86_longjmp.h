/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code that leaves for another frame without returning: the end of a throw, longjmp() and
 * setcontext(). For a few instructions its tables, or its frame pointer, lead to the frame that it
 * is going to, or to nonsense. Neither is its caller.
 */
#ifndef SEP_UNWIND_JUMPS_H
#define SEP_UNWIND_JUMPS_H

#include "unwind/code.h"
#include "unwind/table.h"

/* Whether @rule, which @function's table gives for @address, is of that kind. */
bool jump_misleads_table(const struct unwind_table *table, struct code *code,
			 const struct cfi_function *function, uint64_t address, bool exact,
			 const struct unwind_rule *rule);

/* Whether code without a table runs straight from @address to a load of the stack pointer. */
bool jump_is_ahead(struct code *code, uint64_t address);

#endif
