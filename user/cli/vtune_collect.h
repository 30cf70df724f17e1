/* SPDX-License-Identifier: GPL-2.0 */
/* VTune's options for collecting. Those that are rows of option_rows.h are declared from there. */
#ifndef SEP_CLI_VTUNE_COLLECT_H
#define SEP_CLI_VTUNE_COLLECT_H

#include "cli/translation.h"

rewrite_fn vtune_duration, vtune_data_limit, vtune_ring_buffer, vtune_start_paused;

/* Appends the analysis and its stacks, once all the knobs are known. */
int vtune_add_analysis(struct translation *line, struct error *err);

#endif
