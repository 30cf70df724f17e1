/* SPDX-License-Identifier: GPL-2.0 */
/* Rules for code without tables: assembly, linkers' stubs, V8's built-ins, stripped Go, musl. */
#ifndef SEP_UNWIND_X86_INFER_H
#define SEP_UNWIND_X86_INFER_H

#include "unwind/x86_decode.h"

/* Makes @rule RULE_INFERRED, if the instructions from @address on show where the caller is. */
void x86_infer_rule(struct x86_code *code, uint64_t address, bool after_call,
		    struct unwind_rule *rule);
/* Likewise, with more effort, for 64-bit code that aligns the stack at calls as compilers do. */
void x86_infer_compiled_rule(struct x86_code *code, uint64_t address, bool after_call,
			     struct unwind_rule *rule);

#endif
