/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's signal frames and new threads, in 64-bit code that has no tables for them, as in musl. */
#ifndef SEP_UNWIND_X86_LINUX_H
#define SEP_UNWIND_X86_LINUX_H

#include "unwind/x86_decode.h"

/* Whether @address is one of the two instructions to which a signal handler returns. */
bool x86_is_sigreturn(struct x86_code *code, uint64_t address);
/* Makes @rule the one for those instructions. */
void x86_make_signal_rule(struct unwind_rule *rule);
/* Whether @address is in the part of clone() that only the new thread runs. */
bool x86_is_thread_start(struct x86_code *code, uint64_t address);

#endif
