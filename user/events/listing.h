/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_EVENTS_LISTING_H
#define SEP_EVENTS_LISTING_H

#include "output/view.h"

/*
 * Lists the processor's events whose names hold @pattern, or match it if it has a
 * wildcard. @view needs only its format and stream.
 */
int events_list(struct view *view, const char *pattern, bool described, struct error *err);

#endif
