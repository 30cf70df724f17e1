/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a function's DW_CFA_* instructions up to an address. */
#ifndef SEP_UNWIND_PROGRAM_H
#define SEP_UNWIND_PROGRAM_H

#include "unwind/cfi.h"
#include "unwind/rule.h"

/* Fills a blank @rule. */
void cfi_make_rule(const struct cfi *cfi, const struct cfi_function *function, uint64_t address,
		   struct unwind_rule *rule);

#endif
