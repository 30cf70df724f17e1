/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics that a user has named, as -metrics takes them: NAME|GROUP|all[,...] */
#ifndef SEP_METRICS_CHOICE_H
#define SEP_METRICS_CHOICE_H

#include "base/error.h"
#include "metrics/formulas.h"

#define METRIC_LIST_MAX 32768	/* bytes */

TAGGED_ARRAY(formula_list, const struct formula *);

struct core_metrics {
	const char *core;
	struct formula_machine machine;
	struct formula_list formulas;
};

/* One for each type of core. */
TAGGED_ARRAY(metric_choice, struct core_metrics);

/* Adds a type of core, with no formulas yet. The arguments are formula_machine_init()'s. */
void metric_choice_add_core(struct metric_choice *choice, const struct tb7_run *run,
			    const char *core, unsigned int nr_cpus, unsigned int nr_own);

/*
 * Gives each core those of @names that it has: the top-down tree's in its order, then the rest.
 * A name that no core has is STATUS_USAGE, and the other names are still taken.
 */
int metric_choice_parse(struct metric_choice *choice, const char *names, struct error *err);

void metric_choice_free(struct metric_choice *choice);

/* The metrics and groups that are most like @name, as "A, B or C", to be freed; or NULL. */
char *metric_nearest_names(const struct metric_choice *choice, const char *name);

#endif
