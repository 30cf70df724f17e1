/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_STACK_H
#define SEP_STACK_H

#include "collection.h"

/* Adds the callers of @regs to @sample, and returns how many. Safe in an NMI. */
unsigned int sep_stack_walk(struct sep_cpu *cpu, struct sep_sample *sample, struct pt_regs *regs);

#endif
