/* SPDX-License-Identifier: GPL-2.0 */
/* The summary of a collection is built once, as JSON. Its CSV, text and HTML come from that. */
#ifndef SEP_REPORT_SUMMARY_H
#define SEP_REPORT_SUMMARY_H

#include "report/context.h"

/* All that "-report summary -format json" prints but the member "analysis". */
json_t *summary_json(const struct view *view);
void summary_write_text(json_t *summary, FILE *out);

#endif
