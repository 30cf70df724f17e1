/* SPDX-License-Identifier: GPL-2.0 */
/* What "sep -start" was asked to do, already checked. */
#ifndef SEP_COLLECT_REQUEST_H
#define SEP_COLLECT_REQUEST_H

#include <sys/types.h>

#include "collect/cpus.h"
#include "collect/delivery.h"
#include "events/events.h"

/* Besides the values of enum sep_engine. */
enum {
	ENGINE_AUTO		= 0,
	ENGINE_DRIVERLESS	= -1,
};

enum stacks {
	STACKS_NONE,
	STACKS_FP,
	STACKS_DWARF,
	STACKS_LBR,
};

static inline const char *stacks_name(enum stacks stacks)
{
	static const char *const names[] = { "none", "fp", "dwarf", "lbr" };

	return names[stacks];
}

static inline uint32_t default_ring_size(enum stacks stacks)
{
	return stacks == STACKS_DWARF ? 16U << 20 : stacks ? 2U << 20 : 512U << 10;
}

/* Processes, each of which stands for its threads and its descendants too. */
struct pids {
	pid_t *items;
	size_t count, capacity;
};

static inline pid_t pids_first(const struct pids *pids)
{
	return pids->count ? pids->items[0] : 0;
}

static inline bool pids_have(const struct pids *pids, pid_t pid)
{
	for (size_t i = 0; i < pids->count; i++)
		if (pids->items[i] == pid)
			return true;
	return false;
}

struct request {
	int engine;
	unsigned int frequency;
	struct event_list events;	/* what to take where there is a PMU */
	struct event_list fallback;	/* and where there is none; empty if nothing will do */
	const char *analysis;
	struct cpus cpus;
	enum stacks stacks;
	uint32_t stack_size;		/* to copy; 0 but for STACKS_DWARF */
	uint32_t ring_size;
	bool events_named;		/* by the user, and not by default or by an analysis */
	bool counting;			/* there are to be no samples */

	bool start_paused;
	uint64_t duration_ns;		/* 0 for no limit */
	uint64_t delay_ns;
	uint64_t wait_ns;
	uint64_t interval_ns;		/* between readings of the counts, or screens of -top */

	char **program;
	const char *run_as;
	char *cgroup;			/* its path within the hierarchy, from "/" */
	struct pids attached;		/* none descends from another */
	struct pids awaited;		/* all that were named: it ends when they all have */
	bool system_wide;
	bool jit;

	bool background;
	bool unattended;		/* in the background here, or at the client */
	bool unnamed;			/* leave the names to -finalize */
	const char *out;
	struct delivery delivery;
	const char *perf_script;	/* the fields of a listing to write beside the file */
	const char *const *search_dirs;	/* ends in NULL, or is NULL */
	char *const *command;
	char *invocation;		/* how the user runs this sep, for advice: "sudo sep" */
};

#endif
