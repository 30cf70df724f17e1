/* SPDX-License-Identifier: GPL-2.0 */
/* What the name of an x86 instruction says about it. */
#ifndef SEP_LOOPS_X86_MNEMONICS_H
#define SEP_LOOPS_X86_MNEMONICS_H

#include "loops/insn.h"

struct mnemonic {
	uint8_t operation, element;
	bool is_scalar;		/* it uses one element of a vector register */
	bool is_known;
};

/* @name is in lower case. @is_vector says that an operand is a vector register. */
struct mnemonic mnemonic_describe(const char *name, bool is_vector);

#endif
