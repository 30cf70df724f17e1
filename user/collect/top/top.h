/* SPDX-License-Identifier: GPL-2.0 */
/* sep -top: each interval is a segment, which a child names and which is then shown and dropped. */
#ifndef SEP_COLLECT_TOP_H
#define SEP_COLLECT_TOP_H

#include "collect/hotlist.h"
#include "collect/intake.h"
#include "collect/memo.h"
#include "collect/screen.h"

struct top {
	struct intake *intake;
	uint64_t start_time, due;
	bool on_terminal;
	struct screen screen;
	struct hotlist list;
	struct memo memo;
	bool quit;		/* by a key, or for want of a reader */

	pid_t child;		/* at work on @pending */
	struct segment pending;
	uint64_t lost_before, lost_pending;
};

void top_open(struct top *top, struct intake *intake);
/* When top_tend() is next needed, besides when a child has ended. */
uint64_t top_due(const struct top *top);
int top_tend(struct top *top, struct error *err);
/* stdin is readable, and top->screen.has_keys. */
void top_take_keys(struct top *top);
/* SIGWINCH, SIGTSTP or SIGCONT. */
void top_take_signal(struct top *top, int signal);
/* After intake_close(). The last table stays on stdout. */
int top_finish(struct top *top, struct error *err);
void top_free(struct top *top);

#endif
