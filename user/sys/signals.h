/* SPDX-License-Identifier: GPL-2.0 */
/* The signals that a long command waits for, as a descriptor. */
#ifndef SEP_SYS_SIGNALS_H
#define SEP_SYS_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* Catches SIGCHLD, those that ask for an end and, with @of_screen, those of a full-screen view. */
int signals_catch(bool of_screen, struct error *err);
/* Waits for the next signal. 0 on failure. @typed, if not NULL, says whether a terminal sent it. */
int signals_take(int fd, bool *typed);

static inline bool signal_is_for_screen(int number)
{
	return number == SIGWINCH || number == SIGTSTP || number == SIGCONT;
}

#endif
