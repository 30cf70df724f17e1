/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The program to profile. It is forked before anything is opened or changed, so
 * that it inherits what sep was given and can never keep a reservation alive.
 */
#ifndef SEP_COLLECT_LAUNCH_H
#define SEP_COLLECT_LAUNCH_H

#include "source/request.h"

struct launch {
	pid_t pid;	/* 0 when there is no program */
	int socket;
	const char *name;
	bool running;
	bool ended;
	int wait_status;
	uint64_t ended_at;
	uint64_t user_ns, system_ns;	/* once it has ended, with the children it waited for */
	struct pids inherited;	/* children that this process had before it executed sep */
};

/*
 * Forks a child that has found the program, and waits to execute it. @variables, which ends in
 * NULL, is added to its environment.
 */
int launch_prepare(struct launch *launch, const struct request *request, char *const *variables,
		   struct error *err);
/* Returns once the program is running. */
int launch_go(struct launch *launch, struct error *err);
/* Reaps every child that has ended, and never blocks. */
bool launch_has_ended(struct launch *launch);
/* STATUS_PROGRAM if it ended badly. */
int launch_verdict(const struct launch *launch, struct error *err);
/* The descendants that have lost their parent, and their number. We are their subreaper. */
size_t launch_list_orphans(const struct launch *launch, struct pids *found);
/* A child that was never told to go exits; a running program is left alone. */
void launch_close(struct launch *launch);

#endif
