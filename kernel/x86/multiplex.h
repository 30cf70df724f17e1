/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's events under the direct engine. When they do not all fit on the
 * counters they take turns, and a timer moves from one turn to the next.
 */
#ifndef SEP_TURNS_H
#define SEP_TURNS_H

#include "counters.h"

struct sep_turns;

/* kfree() ends it. */
struct sep_turns *sep_turns_make(struct sep_counters *set, const struct sep_placement *places,
				 unsigned int nr_turns);

/* These run on the CPU with interrupts off, and stand for the same calls on its counters. */
int sep_turns_save(struct sep_turns *turns, struct sep_refusal *refusal);
void sep_turns_restore(struct sep_turns *turns);
void sep_turns_start(struct sep_turns *turns);
void sep_turns_stop(struct sep_turns *turns, bool last);
void sep_turns_check(struct sep_turns *turns);
/* Brings the counts up to date. */
void sep_turns_count(struct sep_turns *turns);

#endif
