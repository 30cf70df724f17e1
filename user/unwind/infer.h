/* SPDX-License-Identifier: GPL-2.0 */
/* Rules for code that no table covers: assembly, linkers' stubs, V8's built-ins, stripped Go. */
#ifndef SEP_UNWIND_INFER_H
#define SEP_UNWIND_INFER_H

#include "unwind/code.h"

/* Makes @rule RULE_INFERRED, if the instructions from @address on show where the caller is. */
void infer_rule(struct code *code, uint64_t address, bool after_call, struct unwind_rule *rule);

#endif
