/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that a long command waits for, as a descriptor. */
#ifndef SEP_COLLECT_SIGNALS_H
#define SEP_COLLECT_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* SIGCHLD and those that ask for an end; with @of_screen, those below too. -1 on failure. */
int signals_catch(bool of_screen, struct error *err);
/* Blocks for the next. 0 on failure. @typed, if not NULL, says whether a terminal sent it. */
int signals_take(int fd, bool *typed);

static inline bool signal_is_of_screen(int number)
{
	return number == SIGWINCH || number == SIGTSTP || number == SIGCONT;
}

#endif
