// SPDX-License-Identifier: GPL-2.0
#include "profile/progress.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"

#define FIRST_NS	(500 * NSEC_PER_MSEC)
#define NEXT_NS		(100 * NSEC_PER_MSEC)

void progress_enable(struct progress *progress)
{
	const char *term = getenv("TERM");

	if (tcgetpgrp(STDERR_FILENO) == getpgrp() && !(term && !strcmp(term, "dumb")))
		progress->due = monotonic_ns() + FIRST_NS;
}

void progress_show(struct progress *progress, const char *what, double done)
{
	if (!progress->due || monotonic_ns() < progress->due)
		return;
	fprintf(stderr, "\r%s: %s: %.0f%%\033[K", program_invocation_short_name, what,
		100 * fmin(fmax(done, 0), 1));
	progress->due = monotonic_ns() + NEXT_NS;
	progress->shown = true;
}

void progress_clear(struct progress *progress)
{
	if (progress->shown)
		fputs("\r\033[K", stderr);
	progress->shown = false;
}
