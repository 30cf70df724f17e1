/* SPDX-License-Identifier: GPL-2.0 */
/* The modifiers after an event's name, such as :USR and :cmask=N, and the filters of -lbr. */
#ifndef SEP_EVENTS_MODIFIERS_H
#define SEP_EVENTS_MODIFIERS_H

#include "events/events.h"

#define BOTH_MODES (SEP_EVENT_USER | SEP_EVENT_KERNEL)

/* Completes an event from event_look_up() with @text, "MODIFIER[:MODIFIER]..." or NULL. */
int event_modify(struct event *event, char *text, struct error *err);

/* Whether @word is the name of one of ours, or some of perf's letters. */
bool modifier_is_known(const char *word);

void event_add_to_name(struct event *event, const char *suffix);

/* What -lbr takes, FILTER[:usr][:os], as SEP_BRANCH_*. */
int branches_parse(const char *text, uint32_t *branches, struct error *err);

#endif
