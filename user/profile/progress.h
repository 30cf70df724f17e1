/* SPDX-License-Identifier: GPL-2.0 */
/* One line on stderr, which appears only once the work has taken half a second. */
#ifndef SEP_PROFILE_PROGRESS_H
#define SEP_PROFILE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* One that is all zeroes shows nothing. */
struct progress {
	uint64_t due;
	bool shown;
};

/* It stays silent unless stderr is a terminal, with this process in its foreground. */
void progress_enable(struct progress *progress);
/* @done is from 0 to 1. */
void progress_show(struct progress *progress, const char *what, double done);
void progress_clear(struct progress *progress);

#endif
