/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_SELFCHECK_H
#define SEP_SELFCHECK_H

#include "engine/engine.h"

/* Proves, on one CPU, that a claimed engine's counters count and that their interrupts arrive. */
int sep_selfcheck_run(const struct sep_engine_ops *engine, bool exclude_guest,
		      struct sep_refusal *refusal);

#endif
