/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_EVENTS_NAMES_H
#define SEP_EVENTS_NAMES_H

#include "events/events.h"

/* Sets the name, kind, config and usual period of @event from a name or a raw code. */
int event_look_up(struct event *event, const char *name, struct error *err);

#endif
