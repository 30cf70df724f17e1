/* SPDX-License-Identifier: GPL-2.0 */
/* The second pass over a recording: it gives each record to the recorder, as the driver's. */
#ifndef SEP_IMPORT_FEED_H
#define SEP_IMPORT_FEED_H

#include "import/survey.h"

/* @events are as perfdata_events_list() gave them. */
void perfdata_feed(struct perfdata_survey *survey, const struct recorder_event *events,
		   size_t nr_events, struct recorder *recorder);

#endif
