/* SPDX-License-Identifier: GPL-2.0 */
/* A test of the PMU, which is run before each collection with hardware events. */
#ifndef SEP_SELFCHECK_H
#define SEP_SELFCHECK_H

#include "engine/engine.h"

/* Checks, on one CPU, that a claimed engine's counters count and that their interrupts arrive. */
int sep_selfcheck_run(const struct sep_engine_ops *engine, bool exclude_guest,
		      struct sep_refusal *refusal);

#endif
