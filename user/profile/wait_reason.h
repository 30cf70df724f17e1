/* SPDX-License-Identifier: GPL-2.0 */
/* Tells from the functions in its stack why a thread was off the CPU, by wait_rows.h. */
#ifndef SEP_PROFILE_WAIT_REASON_H
#define SEP_PROFILE_WAIT_REASON_H

#include "profile/profile.h"

enum reason {
	REASON_LOCK,
	REASON_CONDITION,	/* for another thread or process to signal or end */
	REASON_IO,
	REASON_SLEEP,
	REASON_RUN_QUEUE,
	REASON_OTHER,
	REASON_IDLE,		/* for work */
	NR_REASONS
};

struct reason_name {
	const char *key, *title;
};

/* The last has no key. */
extern const struct reason_name reason_names[NR_REASONS + 1];

/* Sets a bit of @set for each reason in @lists, which ends in NULL. Each has commas, or none. */
int reasons_parse(const char *const *lists, unsigned int *set, struct error *err);

struct wait_verdict {
	enum reason reason;
	bool is_guess;
	bool is_known;		/* a row that KNOWS has ended the search */
	bool may_rest;		/* a thread with nothing to do would wait so too */
	bool has_yielded;	/* it waits by giving up the CPU, and stays on the run queue */
	bool has_decider;
	uint32_t decider;	/* the function whose row gave the reason */
	uint64_t queued;	/* the part of the wait that was for a CPU */
};

struct wait_classifier;

struct wait_classifier *wait_classifier_new(struct profile *profile);
void wait_classifier_free(struct wait_classifier *classifier);

/* @sample is as it was recorded: frames that are not shown can tell the reason. */
struct wait_verdict wait_classify(struct wait_classifier *classifier,
				  const struct tb7_sample *sample);

#endif
