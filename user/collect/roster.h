/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records that still matter: those of the living tasks, their mappings, and
 * the waits that they are in. They bring a new recorder to the state of the one
 * before it. A snapshot of the source would not: it is of a later moment, and
 * lacks what an unprivileged user cannot read in /proc.
 */
#ifndef SEP_COLLECT_ROSTER_H
#define SEP_COLLECT_ROSTER_H

#include "collect/source.h"
#include "collect/survivors.h"

struct roster;

struct roster *roster_new(const struct event_list *events);
void roster_free(struct roster *roster);

/* Every record, in order of time. */
void roster_note(struct roster *roster, unsigned int cpu, const struct sep_record *record);

/* Sampling pauses: whatever a thread was doing, it will go on unseen. */
void roster_forget_waits(struct roster *roster);

/* Waits and runs that are under way begin anew at @time. Forgets the processes that are gone. */
void roster_replay(struct roster *roster, uint64_t time, record_sink_t *sink, void *data);
/* Those of the last replay. */
const struct survivors *roster_survivors(const struct roster *roster);

#endif
