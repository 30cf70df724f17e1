/* SPDX-License-Identifier: GPL-2.0 */
/* Follows some threads and their descendants with perf events, and keeps their samples fair. */
#ifndef SEP_COLLECT_PERFFOLLOW_H
#define SEP_COLLECT_PERFFOLLOW_H

#include "collect/perfledger.h"
#include "collect/source.h"

struct perf_follower {
	struct source *source;
	struct perf_rings *rings;
	struct perf_plan *plan;
	struct perf_tasks tasks;
	struct perf_ledger ledger;
	bool sampling;
	enum { SWITCH_SURE, SWITCH_REPEATED, SWITCH_FRESH } last_switch;

	bool may_widen;
	bool wide;
	uint64_t wide_until;
	uint64_t hold_ns;		/* how long it stays wide without a need */
	uint64_t span_start;		/* of the span in which brief threads are being counted */
	uint64_t span_brief;		/* tasks.nr_brief then */
	uint64_t span_followed_ns;

	int timer;			/* runs while task records do not wake us; or -1 */
	bool listening;
	uint64_t swept_at;
};

/* Fill in @source, @rings and @plan first. It comes before the rings are opened. */
int perf_follower_init(struct perf_follower *follower, const struct request *request,
		       struct error *err);
void perf_follower_free(struct perf_follower *follower);

/* After the rings have been told. */
void perf_follower_set_sampling(struct perf_follower *follower, bool sampling);
/* As source_ops.sync. */
void perf_follower_sync(struct perf_follower *follower, bool check);
/* Takes the threads of @pid to have events, as when the records of their births were lost. */
void perf_follower_adopt(struct perf_follower *follower, pid_t pid);

#endif
