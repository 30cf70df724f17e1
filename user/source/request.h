/* SPDX-License-Identifier: GPL-2.0 */
/* What "sep -start" was asked to do, already checked. */
#ifndef SEP_SOURCE_REQUEST_H
#define SEP_SOURCE_REQUEST_H

#include "base/cpumask.h"
#include "events/events.h"
#include "metrics/choice.h"
#include "sys/procfs.h"

/* With the values of enum sep_engine, these index the table in select.c. */
enum {
	ENGINE_AUTO		= 0,
	ENGINE_DRIVERLESS	= SEP_ENGINE_TIMER + 1,
};

/* Where a collection's result goes, and how much of it is kept. */
struct delivery {
	bool open_ended;	/* it may run for days, and should not keep others off the PMU */
	bool live;		/* -top: there is no file */
	bool native;		/* what is printed shows interpreters, and not their scripts */
	bool no_summary;	/* it ends without the top functions */
	uint64_t most_rows;	/* of its tables; 0 for the default */
	uint64_t ring_ns;	/* keep only so much of the past; 0 for all */
	uint64_t data_limit;	/* in bytes, of the ring or else of the file; 0 for none */
};

struct request {
	int engine;
	unsigned int frequency;
	struct event_list events;	/* what to take where there is a PMU */
	struct event_list fallback;	/* and where there is none; empty if nothing will do */
	const char *analysis;
	const char *metric_names;	/* as -metrics had them; or NULL */
	struct metric_choice metrics;
	unsigned int tma_levels;	/* of -td-level; or 0 */
	struct cpumask cpus;
	enum stacks stacks;
	uint32_t stack_size;		/* to copy; 0 but for STACKS_DWARF */
	bool always_copies;		/* -stacks copy */
	uint32_t ring_size;		/* 0 for the default */
	bool events_named;		/* by the user, and not by default or by an analysis */
	bool counting;			/* there are to be no samples */

	bool start_paused;
	uint64_t duration_ns;		/* 0 for no limit */
	uint64_t delay_ns;
	uint64_t wait_ns;
	uint64_t interval_ns;		/* between readings of the counts, or screens of -top */

	char **program;
	const char *run_as;
	const char *working_dir;	/* of @program; or NULL */
	char *cgroup;			/* its path within the hierarchy, from "/" */
	struct pids attached;		/* none descends from another */
	struct pids awaited;		/* all that were named: it ends when they all have */
	bool system_wide;
	bool jit;
	bool itt;			/* -itt was given */

	bool background;
	bool unattended;		/* in the background here, or at the client */
	bool unnamed;			/* leave the names to -finalize */
	const char *out;
	const char *folder;		/* the -r that gave @out, as a report takes it; or NULL */
	const struct remote_sink *remote;	/* under "sep -serve", in place of @out */
	struct delivery delivery;
	const char *perf_script;	/* the fields of a listing to write beside the file */
	const char *const *search_dirs;	/* ends in NULL, or is NULL */
	char *const *command;
	char *invocation;		/* how the user runs this sep, for advice: "sudo sep" */
};

static inline bool request_may_walk(const struct request *request)
{
	return request->stacks == STACKS_DWARF && !request->always_copies;
}

/* For a source that takes @events, and either @walks stacks by rules or does not. */
uint32_t request_ring_size(const struct request *request, const struct event_list *events,
			   bool walks);

#endif
