/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics and their groups, in sep -el. */
#ifndef SEP_CLI_LIST_METRICS_H
#define SEP_CLI_LIST_METRICS_H

#include "metrics/choice.h"
#include "report/context.h"

struct listed_metric {
	const struct formula *formula;
	const struct core_metrics *core;
};

struct metric_listing {
	struct metric_choice choice;
	struct formula_groups groups;

	ARRAY(struct listed_metric) metrics;
};

/* Whether @pattern, as -el takes it, matches @name. */
bool listing_matches(const char *pattern, const char *name);

/* Whether @pattern is a word such as "metrics", which asks for no events. */
bool metric_listing_is_alone(const char *pattern);
/* Finds those that match @pattern, and the members of a group that it names. */
void metric_listing_find(struct metric_listing *listing, const char *pattern);
void metric_listing_free(struct metric_listing *listing);

void metric_listing_write_text(const struct metric_listing *listing, bool described, FILE *out);
void metric_listing_write_csv(const struct metric_listing *listing, struct view *view);
/* Sets "metrics" and "metric_groups" in @object. */
void metric_listing_add_json(const struct metric_listing *listing, struct view *view,
			     json_t *object);

#endif
