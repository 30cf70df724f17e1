/* SPDX-License-Identifier: GPL-2.0 */
/* VTune's options for reports. Those that are rows of option_rows.h are declared from there. */
#ifndef SEP_CLI_VTUNE_REPORT_H
#define SEP_CLI_VTUNE_REPORT_H

#include "cli/translation.h"

rewrite_fn vtune_report, vtune_search_dir, vtune_group_by, vtune_filter;

/* Sets line->kind, which the rest of the line can change: two results make a diff. */
int vtune_choose_report(struct translation *line, struct error *err);

#endif
