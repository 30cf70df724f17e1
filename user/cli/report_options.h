/* SPDX-License-Identifier: GPL-2.0 */
/* The options that shape a report: its rows, columns, order and format. */
#ifndef SEP_CLI_REPORT_OPTIONS_H
#define SEP_CLI_REPORT_OPTIONS_H

#include "cli/options.h"
#include "report/kinds.h"

/* What a view has no place for, or only points to. */
struct report_options {
	struct report_kind kind;	/* with the key for -group-by */
	uint32_t group_fields;
	bool is_page;			/* -format html: the view has the text for it */
	char **columns, **sort_by;
};

/* The caller has set report->kind, and left the rest zero. */
int report_options_read(struct report_options *report, struct view *view,
			const struct options *options, struct error *err);
void report_options_free(struct report_options *report);

#endif
