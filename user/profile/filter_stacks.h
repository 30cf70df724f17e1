/* SPDX-License-Identifier: GPL-2.0 */
/* -focus and -ignore: choosing samples by the functions in their stacks, as reports show those. */
#ifndef SEP_PROFILE_FILTER_STACKS_H
#define SEP_PROFILE_FILTER_STACKS_H

#include "profile/profile.h"

/* Each list ends in NULL, or is NULL. */
struct stack_request {
	const char *const *focus, *const *ignore;
	bool may_lack;	/* the file need not have each name, as another run may have it */
};

/* Of the samples that pass every other filter. */
struct stack_tally {
	uint64_t samples, kept_samples;	/* of the main event */
	uint64_t waited, kept_waited;	/* nanoseconds */
	uint64_t undecided;		/* samples that have none of the names, but are cut short */
};

#define STACK_HAS_FOCUS		(1U << 0)
#define STACK_HAS_IGNORED	(1U << 1)

struct stack_filter {
	bool focuses;
	uint8_t *locations, *frames;	/* STACK_HAS_* by row; a frame has its callers' too */
	/* By a thread's first row: the on-CPU time that a unit of @time_event stands for. */
	double *ns_per_amount;
	uint32_t time_event, run_event;
	struct stack_tally tally;	/* of the last scan */
};

/* Sets *@result, for filter_free(), unless @request has no names. @origin begins a message. */
int stack_filter_new(struct stack_filter **result, struct profile *profile,
		     const struct stack_request *request, const char *origin, struct error *err);

/* Fails with suggestions unless one of the @profiles has each name. */
int stack_request_check(const struct stack_request *request, struct profile *const *profiles,
			size_t count, struct error *err);

#endif
