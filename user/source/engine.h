/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kind of source, as -engine names it. Each is a row of the table in select.c, which checks a
 * request against the row's abilities before it calls the row's functions.
 */
#ifndef SEP_SOURCE_ENGINE_H
#define SEP_SOURCE_ENGINE_H

#include "base/text.h"
#include "metrics/tma_events.h"
#include "source/perf/open.h"
#include "source/pmu_users.h"
#include "source/source.h"

enum engine_ability {
	CAN_PMU			= 1 << 0,	/* hardware events; without it, only the clock */
	CAN_FALL_BACK		= 1 << 1,	/* to the clock, even if the engine was named */
	CAN_PERF_ATTRS		= 1 << 2,	/* precise, branches, a second register, hybrid */
	CAN_ANY_THREAD		= 1 << 3,
	CAN_GROUPS		= 1 << 4,
	CAN_LBR_STACKS		= 1 << 5,
	CAN_COUNT_TARGET	= 1 << 6,	/* count for a target alone */
	CAN_SOFTWARE		= 1 << 7,	/* software events, tracepoints, both clocks */
	CAN_MANY_EVENTS		= 1 << 8,	/* more than SEP_MAX_EVENTS */
};

/* How much a failure to open an engine rules out, which decides what "auto" tries next. */
enum failure_scope {
	FAILED_COLLECTION,	/* no other engine would do better */
	FAILED_ENGINE,
	FAILED_PMU,		/* there is none that works */
	FAILED_DRIVER,		/* it serves no collection now */
};

/* What the engines that are tried for one request share. */
struct selection {
	const struct request *request;
	const struct pids *targets;
	struct event_list hardware;	/* what to sample with a PMU */
	struct event_list clock;	/* and without; empty if hardware events were named */
	char *left_out;			/* the optional events that could not be had */
	const char *why_trimmed;	/* the top-down tree; or NULL */
	unsigned int nominal_khz;
	uint64_t wait_until;
	bool said_waiting;
	bool needs_perf;		/* none of the driver's engines can serve the request */

	int device;			/* the driver's, or -1; a source that keeps it sets -1 */
	struct sep_info info;
	struct error no_driver;		/* why there is no device */
	struct perf_rights rights;	/* set by perf_engine_probe() */
	bool has_rights;
	struct pmu_users pmu_users;

	/* Of the last failure */
	enum failure_scope scope;
	struct sep_refusal refusal;	/* zeroes unless it was the driver that refused */
	bool lacks_files;
	bool blamed[EVENTS_MAX];	/* the events that its message names */
};

struct engine {
	const char *name;
	unsigned int abilities;
	enum sep_engine driver_engine;	/* or 0 */
	/* Fails if the engine cannot be used here at all. */
	int (*probe)(const struct engine *engine, struct selection *sel, struct error *err);
	/* @events is sel->hardware or sel->clock. After STATUS_BUSY, -wait calls it again. */
	struct source *(*open)(const struct engine *engine, struct selection *sel,
			       const struct event_list *events, struct error *err);
};

int sepdrv_engine_probe(const struct engine *engine, struct selection *sel, struct error *err);
struct source *sepdrv_engine_open(const struct engine *engine, struct selection *sel,
				  const struct event_list *events, struct error *err);
/* One attempt of that. If the driver gave a reason, it is in sel->refusal and @err is not set. */
struct source *sepdrv_source_open(enum sep_engine engine, struct selection *sel,
				  const struct event_list *events, struct error *err);
int perf_engine_probe(const struct engine *engine, struct selection *sel, struct error *err);
struct source *perf_engine_open(const struct engine *engine, struct selection *sel,
				const struct event_list *events, struct error *err);

/* Drops an event of sel->hardware that cannot be opened. False unless it is optional. */
static inline bool selection_leave_out(struct selection *sel, unsigned int index)
{
	struct event_list *list = &sel->hardware;

	if (index >= list->count || !list->events[index].optional)
		return false;
	text_append(&sel->left_out, ", ", "%s", list->events[index].name);
	events_remove(list, index);
	return true;
}

/* Drops the deepest level of the top-down tree from sel->hardware. False if none can go. */
static inline bool selection_trim_tree(struct selection *sel, const char *why)
{
	if (!tma_events_trim(&sel->hardware))
		return false;
	sel->why_trimmed = why;
	return true;
}

#endif
