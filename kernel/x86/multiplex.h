/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Multiplexing for the direct engine. Events that do not all fit on the counters are split into
 * groups that do, and a timer on each CPU rotates the groups. If all fit, there is one group.
 */
#ifndef SEP_MULTIPLEX_H
#define SEP_MULTIPLEX_H

#include "counters.h"

struct sep_multiplex;

/* Free the result with kfree(). */
struct sep_multiplex *sep_multiplex_create(struct sep_counters *set,
					   const struct sep_assignment *assignments,
					   unsigned int nr_groups);

/* These run on the CPU with interrupts off, and match the sep_counters_*() calls. */
int sep_multiplex_save(struct sep_multiplex *mux, struct sep_refusal *refusal);
void sep_multiplex_restore(struct sep_multiplex *mux);
void sep_multiplex_start(struct sep_multiplex *mux);
void sep_multiplex_stop(struct sep_multiplex *mux, bool last);
/* Brings the counts up to date. */
void sep_multiplex_count(struct sep_multiplex *mux);

#endif
