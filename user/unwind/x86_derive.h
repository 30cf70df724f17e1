/* SPDX-License-Identifier: GPL-2.0 */
/* Works out a file's unwind rules from its tables, or else its code. It is for a sandbox. */
#ifndef SEP_UNWIND_X86_DERIVE_H
#define SEP_UNWIND_X86_DERIVE_H

#include "unwind/elf_tables.h"
#include "unwind/rule.h"

/* @fd is the table's file, or -1. */
void x86_derive_rule(const struct unwind_table *table, int fd, uint64_t offset,
		     enum rule_question question, struct unwind_rule *rule);
/*
 * The block at @offset, a multiple of its size. Returns the number of its rules. If it @infers,
 * code without tables gets rules too, which takes milliseconds.
 */
size_t x86_derive_block(const struct unwind_table *table, int fd, uint64_t offset, bool infers,
			struct rule_block *block);

#endif
