/* SPDX-License-Identifier: GPL-2.0 */
/* What each analysis puts in the summary. */
#ifndef SEP_ANALYSIS_FINDINGS_H
#define SEP_ANALYSIS_FINDINGS_H

#include "analysis/recipes.h"
#include "output/view.h"
#include "output/json.h"

struct findings {
	json_t *found;		/* what to look at */
	json_t *missing;	/* what this CPU or engine could not give */
	json_t *run;		/* the figures for the whole run */
};

/* Adds a sentence to one of the lists. @code is a stable word. */
__attribute__((format(printf, 3, 4)))
void findings_add(json_t *list, const char *code, const char *format, ...);

/* Why a file lacks the events of an analysis, as sentences, to be freed. */
char *findings_why_lacking(const struct profile *profile, const char *analysis);

/* The error of a report whose file lacks them. */
int findings_refuse(const struct view *view, const char *what, const char *analysis,
		    struct error *err);

int hotspots_findings(struct view *view, struct findings *findings, struct error *err);
int memory_findings(struct view *view, struct findings *findings, struct error *err);
int uarch_findings(struct view *view, struct findings *findings, struct error *err);
int threading_findings(struct view *view, struct findings *findings, struct error *err);

#endif
