// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "cli/start.h"
#include "cli/values.h"

#define MIN_DATA_LIMIT		(16U << 10)
#define DEFAULT_RING_MEMORY	(256U << 20)
#define MIN_RING_NS		(100 * NSEC_PER_MSEC)
#define MIN_TOP_NS		(100 * NSEC_PER_MSEC)
#define MIN_READING_NS		NSEC_PER_MSEC

static int read_at_least(const struct options *options, enum option id, uint64_t least,
			 uint64_t *ns, struct error *err)
{
	if (read_seconds(options, id, ns, err))
		return -1;
	if (!options->values[id] || *ns >= least)
		return 0;
	return error_set(err, STATUS_USAGE, "-%s %s is too short. The least is %g seconds.",
			 options->names[id], quoted(options->values[id]),
			 (double)least / NSEC_PER_SEC);
}

int read_delivery(const struct options *options, struct request *request, struct error *err)
{
	const char *size = options->values[OPT_DATA_LIMIT], *rows = options->values[OPT_LIMIT];
	struct delivery *delivery = &request->delivery;

	delivery->live = options->command == CMD_TOP;
	if (read_at_least(options, OPT_RING_BUFFER, MIN_RING_NS, &delivery->ring_ns, err) ||
	    read_at_least(options, OPT_INTERVAL, delivery->live ? MIN_TOP_NS : MIN_READING_NS,
			  &request->interval_ns, err))
		return -1;
	delivery->open_ended = delivery->live || delivery->ring_ns;
	delivery->data_limit = delivery->ring_ns ? DEFAULT_RING_MEMORY : 0;
	if (size && (!parse_size(size, &delivery->data_limit) ||
		     delivery->data_limit < MIN_DATA_LIMIT))
		return error_set(err, STATUS_USAGE,
				 "bad size %s. -data-limit takes %uK or more, as in 100M.",
				 quoted(size), MIN_DATA_LIMIT >> 10);
	if (rows && !parse_u64(rows, &delivery->most_rows))
		return error_set(err, STATUS_USAGE, "bad number %s. -limit takes a number of rows, or 0 for all.",
				 quoted(rows));
	if (rows && !delivery->most_rows)
		delivery->most_rows = UINT64_MAX;
	return 0;
}
