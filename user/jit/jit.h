/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the processes that generate code, and names it from their perf maps and jitdumps. */
#ifndef SEP_JIT_JIT_H
#define SEP_JIT_JIT_H

#include "profile/tasks.h"

struct jit;

struct jit *jit_new(struct tb7_writer *writer, struct tasks *tasks);
void jit_free(struct jit *jit);

/* As locator_note() and locator_flush(). */
void jit_note(struct jit *jit, const struct sep_record *record);
void jit_flush(struct jit *jit, bool last);

/*
 * The location of @address at @time if @mapping, which has no module yet, can
 * hold generated code. Otherwise @mapping is announced, and the result is 0.
 */
uint32_t jit_locate(struct jit *jit, struct process *process, struct mapping *mapping,
		    uint64_t address, uint64_t time);

#endif
