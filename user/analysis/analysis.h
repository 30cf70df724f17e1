/* SPDX-License-Identifier: GPL-2.0 */
/* The reports of the analyses and of -count. */
#ifndef SEP_ANALYSIS_ANALYSIS_H
#define SEP_ANALYSIS_ANALYSIS_H

#include "output/json.h"
#include "output/view.h"

int memory_write(struct view *view, struct error *err);
int uarch_write(struct view *view, struct error *err);
int threading_write(struct view *view, struct error *err);
int waits_write(struct view *view, struct error *err);
int counts_write(struct view *view, struct error *err);

/* Whether the file is of -count, and so has no samples by design. */
bool counts_only(const struct profile *profile);

/* What the file's analysis found, and what it lacked. JSON's null without one; NULL on an error. */
json_t *analysis_summary(struct view *view, struct error *err);
void analysis_summary_print(const json_t *summary, FILE *out);

#endif
