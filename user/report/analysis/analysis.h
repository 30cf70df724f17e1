/* SPDX-License-Identifier: GPL-2.0 */
/* What the analyses (-atype) add to the summary, and what their reports share. */
#ifndef SEP_REPORT_ANALYSIS_ANALYSIS_H
#define SEP_REPORT_ANALYSIS_ANALYSIS_H

#include "report/context.h"

/* What the analysis found, and what it lacked. JSON's null without one; NULL on an error. */
json_t *analysis_summary(struct view *view, struct error *err);
void analysis_summary_print(const json_t *summary, const struct view *view);

struct findings {
	json_t *found;		/* what to look at */
	json_t *missing;	/* what this CPU or engine could not give */
	json_t *run;		/* the figures for the whole run */
};

/* Adds a sentence to one of the lists. @code is a stable word. */
__attribute__((format(printf, 3, 4)))
void findings_add(json_t *list, const char *code, const char *format, ...);

/* Prints one of the lists, a paragraph for each sentence. */
void findings_print(const json_t *list, const struct view *view);

/* Adds @sentence to what is missing, with the reason why the file lacks @analysis's events. */
void findings_lacking(const struct view *view, struct findings *findings, const char *code,
		      const char *sentence, const char *analysis);

/* The error of a report whose file lacks the events of @analysis. */
int findings_refuse(const struct view *view, const char *what, const char *analysis,
		    struct error *err);

/* It sets findings->run only if that is NULL. loops_findings.h has the pieces. */
int loops_findings(struct view *view, struct findings *findings, struct error *err);
int hpc_findings(struct view *view, struct findings *findings, struct error *err);
int snapshot_findings(struct view *view, struct findings *findings, struct error *err);
int memory_findings(struct view *view, struct findings *findings, struct error *err);
int uarch_findings(struct view *view, struct findings *findings, struct error *err);
int threading_findings(struct view *view, struct findings *findings, struct error *err);

#endif
