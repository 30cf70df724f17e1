/* SPDX-License-Identifier: GPL-2.0 */
/* Rounds beside the noise, each with an owner of its own, of whom every other is unprivileged. */
#ifndef TORTURE_OWNERS_H
#define TORTURE_OWNERS_H

#include "torture.h"

/* In an unprivileged owner, a process of root's that it must get nothing of. Otherwise 0. */
extern pid_t forbidden;

/*
 * That process repeats @roots_work. The rounds go on beyond @count until there are totals of
 * @wanted and of "withheld".
 */
void owners_run(unsigned int count, const char *wanted, void (*roots_work)(void),
		void (*run_round)(enum sep_engine engine));

#endif
