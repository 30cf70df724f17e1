// SPDX-License-Identifier: GPL-2.0
#include "cli/start.h"

int read_events(const struct options *options, struct request *request, struct error *err)
{
	if (!options->events)
		return events_parse(&request->events, EVENTS_DEFAULT, err) ?:
		       events_parse(&request->fallback, EVENTS_CLOCK, err);
	if (events_parse(&request->events, options->events, err))
		return -1;
	request->events_named = true;
	if (!events_count_hardware(&request->events))
		request->fallback = request->events;
	return 0;
}
