/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the functions that a function ends by jumping to. It is for a sandbox. */
#ifndef SEP_UNWIND_X86_TAIL_CALLS_H
#define SEP_UNWIND_X86_TAIL_CALLS_H

#include "unwind/elf_tables.h"

/*
 * Visits the file offset of each function that the one at @address reaches by a few direct jumps.
 * @fd is the table's file.
 */
void x86_each_tail_call(const struct unwind_table *table, int fd, uint64_t address,
			void (*visit)(void *context, uint64_t offset), void *context);

#endif
