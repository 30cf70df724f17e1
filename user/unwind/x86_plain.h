/* SPDX-License-Identifier: GPL-2.0 */
/* Turns rules into the plain ones that the walker follows at the sample. */
#ifndef SEP_UNWIND_X86_PLAIN_H
#define SEP_UNWIND_X86_PLAIN_H

#include "unwind/rule.h"

/* A SEP_RULE() that finds the same caller as @rule does in 64-bit code, or 0 if there is none. */
uint64_t x86_plain_rule(const struct unwind_rule *rule);

#endif
