/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_DRAIN_H
#define SEP_COLLECT_DRAIN_H

#include "collect/source.h"

struct sink {
	record_sink_t *record;
	streak_sink_t *streak;	/* offered what follows, while one stream stays first */
	void *data;
};

/*
 * Hands over every record up to @until, merged in order of time. Read the clock
 * for @until first and sync the source after: a task or a mapping is recorded
 * before it can be sampled, so no sample then goes by without its causes.
 */
void drain(struct source *source, uint64_t until, const struct sink *sink);

#endif
