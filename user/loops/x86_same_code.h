/* SPDX-License-Identifier: GPL-2.0 */
/* Compares a linked function with what a compiler wrote. */
#ifndef SEP_LOOPS_X86_SAME_CODE_H
#define SEP_LOOPS_X86_SAME_CODE_H

#include "symbols/elf.h"

/* Whether @object has a function @symbol that becomes @code when it is linked. For a sandbox. */
bool x86_object_has_code(const struct image *object, const char *symbol, struct bytes code);

/* As a compiler counts them, which is without the padding. 0 unless all can be decoded. */
size_t x86_count_instructions(struct bytes code);

#endif
