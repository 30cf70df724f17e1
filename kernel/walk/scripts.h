/* SPDX-License-Identifier: GPL-2.0 */
/* The module's side of reading runtimes: a collection's table of programs, and each CPU's state. */
#ifndef SEP_WALK_SCRIPTS_H
#define SEP_WALK_SCRIPTS_H

#include "script_table.h"
#include "walker.h"

size_t sep_scripts_memory(unsigned int nr_cpus);
/* For the CPUs that have rings. On failure too, the caller calls sep_scripts_free(). */
int sep_scripts_alloc(struct sep_collection *col);
void sep_scripts_free(struct sep_collection *col);

/* Whether the program of the current task, which has @regs, is in the table. */
bool sep_scripts_have_current(struct sep_cpu *cpu, struct pt_regs *regs);

/*
 * Writes the current task's @part from @regs on, and returns its size. 0 if its program is not in
 * the table, or there is nothing to say. The owner must have the right to read the task's memory,
 * and interrupts must be off.
 */
u32 sep_scripts_walk(struct sep_cpu *cpu, struct pt_regs *regs, enum sep_script_mode mode,
		     struct sep_scripts *part, struct sep_walk_end *end);

#endif
