/* SPDX-License-Identifier: GPL-2.0 */
/* sep -top: shows the hottest functions of each interval, on a screen or as a series of tables. */
#ifndef SEP_COLLECT_TOP_TOP_H
#define SEP_COLLECT_TOP_TOP_H

#include "collect/pipeline.h"
#include "collect/top/screen.h"
#include "collect/top/symbol_cache.h"
#include "collect/top/table.h"

struct top {
	struct pipeline *pipeline;
	uint64_t start_time, interval_ns, due;
	bool on_terminal;
	struct screen screen;
	bool quit;		/* by a key, or for want of a reader */

	struct top_histogram *histogram;	/* that the recorder fills */
	struct symbol_cache symbols;
	uint64_t interval_start, lost_before;

	/* The interval that has ended, while its symbols are looked up: */
	struct top_histogram *pending;		/* @histogram, the one before it, or NULL */
	struct top_interval interval;

	bool has_table;
	struct top_table table;
};

/* Also opens the pipeline. */
int top_open(struct top *top, struct pipeline *pipeline, uint64_t start_time, struct error *err);
/* When top_poll() is next needed, besides when a child has ended. */
uint64_t top_due(const struct top *top);
int top_poll(struct top *top, struct error *err);
/* stdin is readable, and top->screen.has_keys. */
void top_take_keys(struct top *top);
/* SIGWINCH, SIGTSTP or SIGCONT. */
void top_take_signal(struct top *top, int signal);
/* After pipeline_close(). The last table stays on stdout. */
int top_finish(struct top *top, struct error *err);
void top_free(struct top *top);

#endif
