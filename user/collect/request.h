/* SPDX-License-Identifier: GPL-2.0 */
/* What "sep -start" was asked to do, already checked. */
#ifndef SEP_COLLECT_REQUEST_H
#define SEP_COLLECT_REQUEST_H

#include <sys/types.h>

#include "collect/cpus.h"
#include "events/events.h"

/* Besides the values of enum sep_engine. */
enum {
	ENGINE_AUTO		= 0,
	ENGINE_DRIVERLESS	= -1,
};

struct request {
	int engine;
	struct event_list events;	/* none: the best that the engine has */
	unsigned int frequency;
	struct cpus cpus;
	bool stacks;
	uint32_t ring_size;

	uint64_t duration_ns;		/* 0 for no limit */
	uint64_t delay_ns;
	uint64_t wait_ns;
	bool start_paused;

	char **program;
	const char *run_as;
	pid_t attach_pid;
	bool system_wide;

	const char *out;
	bool background;
	char *const *command;
};

#endif
